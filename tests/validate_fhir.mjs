// Reads a list of FHIR R4 resources from standard input, and prints each validator's complaints.
import { readFileSync } from "node:fs";
import { indexStructureDefinitionBundle, validateResource } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { Fhir } from "fhir";

for (const name of ["types", "resources"]) {
  indexStructureDefinitionBundle(readJson(`fhir/r4/profiles-${name}.json`));
}
const lantana = new Fhir();

function medplumFaults(resource) {
  try {
    return validateResource(resource).filter(({ severity }) => severity === "error");
  } catch (error) {
    return [error.message];
  }
}

function lantanaFaults(resource) {
  const { messages } = lantana.validate(resource, { errorOnUnexpected: true });
  return messages.filter(({ severity }) => ["fatal", "error"].includes(severity));
}

const resources = JSON.parse(readFileSync(0, "utf8"));
console.log(JSON.stringify(resources.map((each) => [medplumFaults(each), lantanaFaults(each)])));
