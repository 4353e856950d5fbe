// Loads a Tuffgal config in the project's Node.
//   main.mjs CONFIG read OUTPUT   writes it to OUTPUT as JSON, with `true` for each function
//   main.mjs CONFIG call KEY...   calls the function at that key path

import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

import { findCompiler } from "./compilers.mjs";
import { registerTypeScriptHooks } from "./hooks.mjs";

const [configPath, subcommand, ...args] = process.argv.slice(2);

/** If the project has tsx, it resolves the `paths` aliases of tsconfig.json. */
function registerTsx() {
  try {
    createRequire(configPath)("tsx/esm/api").register();
  } catch {
    // tsx is optional.
  }
}

/**
 * @param {unknown} config
 * @param {string} outputPath
 */
function writeConfig(config, outputPath) {
  const json = JSON.stringify(config, (_, value) => (typeof value === "function" ? true : (value ?? undefined)));
  writeFileSync(outputPath, json);
}

/**
 * @param {any} config
 * @param {string[]} keys
 */
async function callConfigFunction(config, keys) {
  const parent = keys.slice(0, -1).reduce((value, key) => value?.[key], config);
  const name = keys[keys.length - 1];
  if (typeof parent?.[name] !== "function") throw `${configPath} has no function \`${keys.join(".")}\``;
  await parent[name]();
}

/**
 * Flushes stdout and stderr, and then exits even if a database connection is still open.
 * @param {number} exitCode
 */
function flushAndExit(exitCode) {
  process.stdout.write("", () => process.stderr.write("", () => process.exit(exitCode)));
}

/**
 * Formats `error` with its causes, and with only the project's stack frames.
 * @param {unknown} error
 * @returns {string}
 */
function formatError(error) {
  if (!(error instanceof Error)) return String(error);
  const loaderUrl = new URL(".", import.meta.url).href;
  const isExternalFrame = (/** @type {string} */ line) =>
    /^\s+at .*(node:|node_modules)/.test(line) || line.includes(loaderUrl);
  const lines = (error.stack ?? error.message).split("\n").filter((line) => !isExternalFrame(line));
  const causes = error instanceof AggregateError ? error.errors : error.cause ? [error.cause] : [];
  return [...lines, ...causes.map((cause) => `caused by ${cause}`)].join("\n");
}

try {
  const compile = findCompiler(configPath);
  registerTsx();
  registerTypeScriptHooks(compile);
  const config = await (await import(pathToFileURL(configPath).href)).default;
  if (typeof config !== "object" || config === null) throw "its default export must be the config object";
  await (subcommand === "read" ? writeConfig(config, args[0]) : callConfigFunction(config, args));
  flushAndExit(0);
} catch (error) {
  console.error(formatError(error));
  flushAndExit(1);
}
