import react from "@vitejs/plugin-react";

// `node_modules` is a symbolic link to the repository's, which other tests share, so the cache goes elsewhere.
export default { plugins: [react()], cacheDir: ".vite" };
