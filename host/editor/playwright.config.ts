import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const pathDirectories = (process.env.PATH ?? "").split(delimiter);
const chromium =
  process.env.CHROMIUM ??
  ["chromium", "chromium-browser"]
    .flatMap((name) => pathDirectories.map((directory) => join(directory, name)))
    .find(existsSync);

export default defineConfig({
  workers: 2,
  fullyParallel: true,
  forbidOnly: true,
  timeout: 90_000,
  expect: { timeout: 15_000 },
  reporter: "list",
  use: {
    viewport: { width: 1440, height: 900 },
    locale: "en-GB",
    actionTimeout: 15_000,
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: chromium ?? "chromium (put it on the PATH, or set CHROMIUM)",
      args: [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
      ],
    },
  },
  projects: [
    { name: "unit", testDir: "src" },
    { name: "browser", testDir: "e2e" },
    { name: "speed", testDir: "e2e", testMatch: "speed.ts" },
  ],
});
