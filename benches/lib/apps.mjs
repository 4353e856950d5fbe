// Real apps from npm, and a suite of stories for each.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { REPOSITORY_ROOT } from "./measure.mjs";

/**
 * Downloads and extracts a package that only the benchmarks need. Returns its parent directory.
 * @type {(name: string, version: string) => string}
 */
export function extractPackage(name, version) {
  const directory = join(REPOSITORY_ROOT, "target/bench-apps", `${name}-${version}`);
  if (!existsSync(join(directory, basename(name)))) {
    mkdirSync(directory, { recursive: true });
    const archive = execFileSync("npm", ["pack", "--silent", `${name}@${version}`], {
      cwd: directory,
      encoding: "utf8",
    }).trim();
    execFileSync("tar", ["xzf", archive], { cwd: directory });
    renameSync(join(directory, "package"), join(directory, basename(name)));
  }
  return directory;
}

/**
 * Writes one story for each entry, and one action for each element of its array.
 * @param {string} suiteDirectory
 * @param {Record<string, { steps: object[], expectedHint?: object }[]>} stories
 */
function writeStories(suiteDirectory, stories) {
  for (const directory of ["actions", "stories"]) mkdirSync(join(suiteDirectory, directory), { recursive: true });
  for (const [story, actionSpecs] of Object.entries(stories)) {
    const actions = actionSpecs.map(({ steps, expectedHint }, index) => {
      const action = `${story.replaceAll("_", "-")}-${index + 1}`;
      writeFileSync(
        join(suiteDirectory, `actions/${action}.json`),
        JSON.stringify({ action, steps, expect: expectedHint && { anyOf: [expectedHint] } }),
      );
      return { action };
    });
    writeFileSync(join(suiteDirectory, `stories/${story}.json`), JSON.stringify({ story, actions }));
  }
}

/** @param {string} path */
const buildNavigateStep = (path) => ({ kind: "navigate", path });
/** @param {string} selector */
const buildClickStep = (selector) => ({ kind: "click", hint: { selector } });

/** Builds an OpenAPI document with 60 operations for Swagger UI to render. */
function buildOpenApiDocument() {
  const resources = [
    "orders",
    "users",
    "items",
    "carts",
    "invoices",
    "reviews",
    "stores",
    "coupons",
    "refunds",
    "shipments",
    "tags",
    "teams",
  ];
  const schema = {
    type: "object",
    properties: Object.fromEntries(resources.map((resource) => [resource, { type: "string" }])),
  };
  const responses = { 200: { description: "Found", content: { "application/json": { schema } } } };
  const paths = resources.map((resource) => {
    const operations = ["get", "post", "put", "patch", "delete"].map((method) => [
      method,
      { tags: [resource], operationId: `${method}-${resource}`, summary: `${method} ${resource}`, responses },
    ]);
    return [`/${resource}`, Object.fromEntries(operations)];
  });
  return { openapi: "3.0.0", info: { title: "Shop", version: "1" }, paths: Object.fromEntries(paths) };
}

/** @type {Record<string, { description: string, prepareRoot(): string, writeSuite(suiteDirectory: string): void }>} */
export const apps = {
  admin: {
    description: "SB Admin 2 and TodoMVC",
    prepareRoot: () => join(REPOSITORY_ROOT, "node_modules"),
    writeSuite: (suiteDirectory) =>
      cpSync(join(REPOSITORY_ROOT, "benches/suites/admin"), suiteDirectory, { recursive: true }),
  },
  gentelella: {
    description: "Gentelella",
    // Later versions are rewrites, in which the search story's selector matches nothing.
    prepareRoot: () => extractPackage("gentelella", "1.4.0"),
    writeSuite(suiteDirectory) {
      /** @param {string} page */
      const buildOpenAction = (page) => ({ steps: [buildNavigateStep(`/gentelella/production/${page}.html`)] });
      const pages = [
        "contacts",
        "e_commerce",
        "form",
        "icons",
        "inbox",
        "invoice",
        "pricing_tables",
        "tables",
        "typography",
      ];
      const searchStep = { kind: "input", hint: { selector: "#datatable_filter input" }, value: "London" };
      writeStories(suiteDirectory, {
        ...Object.fromEntries(pages.map((page) => [page, [buildOpenAction(page)]])),
        search: [buildOpenAction("tables_dynamic"), { steps: [searchStep], expectedHint: { text: "filtered from" } }],
      });
    },
  },
  swagger: {
    description: "Swagger UI",
    prepareRoot() {
      const root = extractPackage("swagger-ui-dist", "5.36.1");
      const initializerSource = `window.onload = () => SwaggerUIBundle(${JSON.stringify({ url: "shop.json", dom_id: "#swagger-ui", filter: true })});`;
      writeFileSync(join(root, "swagger-ui-dist/swagger-initializer.js"), initializerSource);
      writeFileSync(join(root, "swagger-ui-dist/shop.json"), JSON.stringify(buildOpenApiDocument()));
      return root;
    },
    writeSuite(suiteDirectory) {
      const openAction = {
        steps: [buildNavigateStep("/swagger-ui-dist/index.html")],
        expectedHint: { text: "get orders" },
      };
      /** @param {string} resource */
      const buildExpandAction = (resource) => ({
        steps: [buildClickStep(`#operations-${resource}-get-${resource} .opblock-summary-control`)],
        expectedHint: { selector: ".responses-table .highlight-code" },
      });
      writeStories(
        suiteDirectory,
        Object.fromEntries(
          ["orders", "users", "items", "carts", "stores", "teams"].map((resource) => [
            resource,
            [openAction, buildExpandAction(resource)],
          ]),
        ),
      );
    },
  },
};
