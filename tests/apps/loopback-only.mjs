// The real apps link to external fonts and photos. This Content-Security-Policy keeps every request on loopback.
import { readFileSync } from "node:fs";

export const LOOPBACK_ONLY = readFileSync(new URL("loopback-only.csp", import.meta.url), "utf8").trim();
