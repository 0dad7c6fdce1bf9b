import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    // Older browsers lack required features, such as JSON.rawJSON for preserving large numbers.
    target: ["chrome126", "firefox135", "safari18.4"],
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { proxy: { "/api": process.env.MCPBLOCK_URL ?? "http://127.0.0.1:7420" } },
});
