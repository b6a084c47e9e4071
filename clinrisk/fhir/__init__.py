"""FHIR R4: a model as a Questionnaire, and a QuestionnaireResponse to a RiskAssessment."""
