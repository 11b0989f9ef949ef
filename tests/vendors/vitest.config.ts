import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

if (!process.env.Q2C_VENDOR_NAMESPACE) {
  throw new Error("Real agents may run only where they cannot reach the network: use npm run test:vendors");
}

export default defineConfig({
  test: {
    root: fileURLToPath(new URL(".", import.meta.url)),
    include: ["*.vendor.ts"],
    maxWorkers: 2,
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 100 } },
  },
});
