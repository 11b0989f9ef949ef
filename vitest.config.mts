import { defineConfig } from "vitest/config";

const shared = { testTimeout: 60_000, maxWorkers: "100%" };

export default defineConfig({
  test: {
    projects: [
      { test: { ...shared, name: "all", include: ["tests/**/*.test.ts"], exclude: ["tests/vendors/**"] } },
      // The tests of liveness again, with q2c reading its process table as it does on macOS.
      {
        test: {
          ...shared,
          name: "ps",
          include: ["tests/transport/{delivery,liveness,sessions}.test.ts"],
          env: { PROCESS_TABLE: "ps" },
        },
      },
    ],
  },
});
