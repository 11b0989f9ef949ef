#!/usr/bin/env node
// Prints the one frame that Qoder does. The real one demands a login and the network.
import { readFileSync } from "node:fs";

const args = process.argv.slice(2);
if (!args.includes("-p")) process.exit(0);
const prompt = readFileSync(0, "utf8");
const session_id = args[args.findIndex((arg) => arg === "-r" || arg === "--session-id") + 1];
const result = ["from the stand-in", ...(prompt.match(/^(ACKED|Q2C-BIND: \w+)$/gm) ?? [])].join("\n");
console.log(JSON.stringify({ type: "result", subtype: "success", is_error: false, session_id, result }));
