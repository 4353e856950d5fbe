// Replaces the `tuffgal` package while a config loads.

/** @param {unknown} config */
export const defineConfig = (config) => config;
