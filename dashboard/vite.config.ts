import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

const server = `http://localhost:${process.env.PORT ?? 3004}`;

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../app/console/dashboard/static",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 600,
    license: { fileName: "licenses.txt" },
  },
  server: { proxy: { "/auth": server, "/dashboard": server, "/health": server } },
});
