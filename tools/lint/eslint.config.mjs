// scripts/lint-scripts copies this beside the installed ESLint, where the import resolves.
import js from "@eslint/js";

export default [js.configs.recommended, { rules: { eqeqeq: "error", "prefer-const": "error" } }];
