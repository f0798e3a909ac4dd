import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

// The names that the tests and the benchmark take from Node.js and, inside the page, from the browser.
const globals = [
  "process",
  "console",
  "performance",
  "URL",
  "document",
  "location",
  "addEventListener",
  "localStorage",
  "requestAnimationFrame",
  "getComputedStyle",
];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "max-lines-per-function": ["error", 120] } },
  { files: ["**/*.js"], languageOptions: { globals: Object.fromEntries(globals.map((name) => [name, "readonly"])) } },
  ...typescript.config({
    files: ["{src,chooser}/**/*.{ts,tsx}"],
    extends: [typescript.configs.recommendedTypeChecked, hooks.configs["recommended-latest"]],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector:
            ":matches(Identifier, JSXIdentifier)[name=/^(inner|outer|insertAdjacent|dangerouslySetInner)HTML$/]",
          message: "Users' text must stay text.",
        },
      ],
    },
  }),
];
