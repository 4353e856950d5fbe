// A temporary project with one app's suite and server, and functions that time each tool on it.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { apps } from "./apps.mjs";
import { REPOSITORY_ROOT, RETAKE_BINARY, createTempDirectory, timeCommand } from "./measure.mjs";
import { serveDirectory } from "./serve.mjs";

/**
 * @param {string} name A key of `apps`.
 * @param {{ fullPage?: boolean }} options
 */
export async function createSuiteFixture(name, { fullPage = false } = {}) {
  const directory = createTempDirectory();
  const suiteDirectory = join(directory, "retake");
  apps[name].writeSuite(suiteDirectory);
  const server = await serveDirectory(apps[name].prepareRoot());
  const mode = fullPage ? "fullPage" : "viewport";
  writeFileSync(
    join(directory, "retake.toml"),
    `baseUrl = "${server.url}"\nbreakpoints = ["mobile", "desktop"]\ncaptureMode = "${mode}"\n`,
  );
  const env = { SUITE: suiteDirectory, BASE_URL: server.url, FULL_PAGE: fullPage ? "1" : "" };

  return {
    suiteDirectory,
    server,

    /**
     * Times `retake run --ci`. Throws unless every story has the status `expected`.
     * @param {"new" | "passed" | "changed"} expected
     * @param {(pid: number) => void} [onSpawn]
     */
    async timeRetake(expected, onSpawn) {
      const ms = await timeCommand([RETAKE_BINARY, "run", "--ci"], { cwd: directory, onSpawn });
      const { totals } = JSON.parse(readFileSync(join(suiteDirectory, "report/results.json"), "utf8"));
      if (totals[expected] !== totals.stories)
        throw new Error(`expected all ${expected} in ${directory}, got ${JSON.stringify(totals)}`);
      return ms;
    },

    /** @type {(args: string[], exitCodes?: number[]) => Promise<number>} */
    timePlaywright: (args, exitCodes) =>
      timeCommand(
        [
          join(REPOSITORY_ROOT, "node_modules/.bin/playwright"),
          "test",
          "--config",
          "benches/reference/playwright.config.mjs",
          ...args,
        ],
        { cwd: REPOSITORY_ROOT, env, exitCodes },
      ),

    timeLowerBound: () =>
      timeCommand([
        "node",
        join(REPOSITORY_ROOT, "benches/reference/lower-bound.mjs"),
        suiteDirectory,
        server.url,
        "3",
      ]),

    close() {
      server.close();
      rmSync(directory, { recursive: true });
    },
  };
}
