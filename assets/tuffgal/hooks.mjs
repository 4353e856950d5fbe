// Node module hooks that load a config's TypeScript, whether or not Tuffgal is installed.

import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";

/** A config needs only `defineConfig`, and the real `tuffgal` package would also load Playwright. */
const TUFFGAL_STUB_URL = new URL("tuffgal-stub.mjs", import.meta.url).href;

/** @param {import("./compilers.mjs").Compiler} compile */
export function registerTypeScriptHooks(compile) {
  registerHooks({
    resolve: resolveSpecifier,
    load(url, context, nextLoad) {
      if (!url.startsWith("file:") || !/\.m?ts$/.test(new URL(url).pathname)) return nextLoad(url, context);
      const path = fileURLToPath(url);
      const code = compile(readFileSync(path, "utf8"), path).replace(/^#!.*/, "");
      return { format: "module", source: declareCommonJsGlobals(code, path) + code, shortCircuit: true };
    },
  });
}

/** @type {import("node:module").ResolveHookSync} */
function resolveSpecifier(specifier, context, nextResolve) {
  if (specifier === "tuffgal") return { url: TUFFGAL_STUB_URL, shortCircuit: true };
  let firstError;
  for (const candidate of [specifier, ...listFallbackSpecifiers(specifier)]) {
    try {
      const resolved = nextResolve(candidate, context);
      return resolved.url.endsWith(".json") ? { ...resolved, importAttributes: { type: "json" } } : resolved;
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}

/**
 * Follows TypeScript's module resolution: `./db.js` may refer to `./db.ts`, and `./db` to a file or a directory.
 * @param {string} specifier
 */
function listFallbackSpecifiers(specifier) {
  if (!/^[./]/.test(specifier)) return [];
  const suffixes = [".ts", ".js", "/index.ts", "/index.js"];
  return [specifier.replace(/\.(m?)js$/, ".$1ts"), ...suffixes.map((suffix) => specifier + suffix)];
}

/**
 * Returns declarations of the CommonJS globals that `code` uses but does not declare. An ES module has none of them.
 * @param {string} code
 * @param {string} path
 */
function declareCommonJsGlobals(code, path) {
  const initializers = {
    __filename: JSON.stringify(path),
    __dirname: JSON.stringify(dirname(path)),
    require: `globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url)`,
  };
  return Object.entries(initializers)
    .filter(([name]) => code.includes(name) && !buildDeclarationPattern(name).test(code))
    .map(([name, initializer]) => `const ${name} = ${initializer};`)
    .join("");
}

/**
 * Matches a declaration of `name`: direct, in a destructuring pattern or an import list, or after a comma.
 * @param {string} name
 */
function buildDeclarationPattern(name) {
  const keyword = String.raw`\b(?:const|let|var|function|import)\b\s*(?:[\w$]+\s*,\s*)*`;
  const listPrefix = String.raw`\*\s*as\s+|[{[][^=;("']*`;
  return new RegExp(String.raw`${keyword}(?:${listPrefix})?\b${name}\b|,\s*${name}\s*=(?!=)`);
}
