// Compiles TypeScript with a compiler that the project has installed, or else with Node's type stripping.

import { createRequire, stripTypeScriptTypes } from "node:module";
import { join } from "node:path";

/** @typedef {(source: string, path: string) => string} Compiler */

/**
 * Prefers an installed compiler: unlike Node, it supports enums, and types imported without the `type` keyword.
 * @param {string} configPath
 * @returns {Compiler}
 */
export function findCompiler(configPath) {
  const esbuild = loadPackage("esbuild", configPath, [[], ["tsx"], ["tuffgal", "tsx"]]);
  if (esbuild) return (source, path) => compileWithEsbuild(esbuild, source, path);
  // Module hooks are synchronous, and Vite's own wrapper of this compiler is not.
  const rolldown = loadPackage("rolldown/utils", configPath, [["vite"]]);
  if (rolldown) return (source, path) => compileWithRolldown(rolldown, source, path);
  return stripTypes;
}

/**
 * Loads the package `name` from the project, or else from the global packages. Returns `undefined` if it is in neither.
 * @param {string} name
 * @param {string} configPath
 * @param {string[][]} dependencyChains Each lists the packages through which `name` may be installed.
 * @returns {any}
 */
function loadPackage(name, configPath, dependencyChains) {
  const globalPackagesPath = join(process.execPath, "../../lib/node_modules");
  for (const startPath of [configPath, globalPackagesPath]) {
    for (const chain of dependencyChains) {
      try {
        const dependentPath = chain.reduce((path, dependency) => createRequire(path).resolve(dependency), startPath);
        return createRequire(dependentPath)(name);
      } catch {
        // It is not installed through this chain.
      }
    }
  }
}

/** @type {(esbuild: any, source: string, path: string) => string} */
function compileWithEsbuild(esbuild, source, path) {
  const options = { loader: "ts", target: `node${process.versions.node}`, sourcefile: path, sourcemap: "inline" };
  return esbuild.transformSync(source, options).code;
}

/** @type {(rolldown: any, source: string, path: string) => string} */
function compileWithRolldown(rolldown, source, path) {
  const { code, map, errors } = rolldown.transformSync(path, source, { sourcemap: true });
  if (errors.length > 0) throw errors[0].message;
  // The source map makes stack traces refer to the lines of `source`.
  const encodedMap = Buffer.from(JSON.stringify(map)).toString("base64");
  return `${code}\n//# sourceMappingURL=data:application/json;base64,${encodedMap}`;
}

/** @type {Compiler} */
function stripTypes(source, path) {
  try {
    return stripTypeScriptTypes(source, { sourceUrl: path });
  } catch (error) {
    const { code, message, stack = "" } = /** @type {NodeJS.ErrnoException} */ (error);
    if (code !== "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX") throw error;
    // The stack's first line is `path:line`.
    const [location] = stack.split("\n");
    throw `Node cannot compile ${location} (${message}); run \`npm install -D tsx\`, or rewrite it without that syntax`;
  }
}
