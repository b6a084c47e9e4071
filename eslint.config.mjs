import js from "@eslint/js";

export default [
  js.configs.recommended,
  {
    files: ["assets/calculator/*.js"],
    languageOptions: { ecmaVersion: 2020, sourceType: "script" },
    rules: {
      // The scripts share one global scope, which the type checker sees whole.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local", argsIgnorePattern: "^_" }],
      "prefer-const": "error",
      // A label must never be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
