import js from "@eslint/js";
import globals from "globals";

// The export joins the modules into one script by dropping import lines, so these forms would not survive.
const unjoinable = ["ImportDefaultSpecifier", "ImportNamespaceSpecifier", "ImportExpression", "ExportDefaultDeclaration"];

export default [
  { ignores: ["target/", ".venv/"] },
  js.configs.recommended,
  {
    files: ["collector/web/page/**/*.js"],
    languageOptions: { ecmaVersion: 2022, globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
      "no-restricted-syntax": ["error", ...unjoinable],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
];
