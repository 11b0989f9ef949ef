// Draws docs/trace.svg from a real run: npx tsx tools/trace-picture.ts
import { writeFileSync } from "node:fs";
import { Sandbox } from "../tests/harness/sandbox";

const CELL = { width: 8.45, height: 18 };
const MARGIN = 16;
const COLUMNS = 88;
const FILLS: Record<string, string> = { 1: "#ffffff", 2: "#8b949e", 31: "#ff7b72", 32: "#56d364", 33: "#e3b341" };
const PLAIN = "#d1d7e0";

function toSvg(screen: string): string {
  const rows = screen.trimEnd().split("\n");
  const texts = rows.map((row, index) => {
    let column = 0;
    const spans = `0m${row}`.split("\x1b[").map((part) => {
      const [code, text] = [part.slice(0, part.indexOf("m")), part.slice(part.indexOf("m") + 1)];
      const x = (MARGIN + column * CELL.width).toFixed(1);
      column += text.length;
      return (
        text &&
        `<tspan x="${x}" fill="${FILLS[code] ?? PLAIN}">${text.replaceAll("&", "&amp;").replaceAll("<", "&lt;")}</tspan>`
      );
    });
    return `<text y="${MARGIN + (index + 0.75) * CELL.height}" xml:space="preserve">${spans.join("")}</text>`;
  });
  const size = `width="${Math.ceil(2 * MARGIN + COLUMNS * CELL.width)}" height="${2 * MARGIN + rows.length * CELL.height}"`;
  const font = 'font-family="ui-monospace, Menlo, DejaVu Sans Mono, monospace" font-size="14"';
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} ${font}>\n<rect ${size} rx="8" fill="#0d1117"/>\n${texts.join("\n")}\n</svg>\n`;
}

async function main(): Promise<void> {
  const box = new Sandbox();
  try {
    box.config({ adapters: { loopback: { modes_by_role: { receiver: "sleep", sender: "result" }, sleep_s: 0.4 } } });
    for (const label of ["author", "reviewer"]) await box.session("loopback", label);
    await box.q2c(
      "send",
      "--from",
      "author",
      "--to",
      "reviewer",
      "--payload",
      "Review the parser.",
      "--request-id",
      "review-7",
    );
    const { stdout } = await box.run(["trace", "review-7", "--format", "text"], {
      env: { FORCE_COLOR: "1", COLUMNS: String(COLUMNS) },
    });
    writeFileSync("docs/trace.svg", toSvg(`$ q2c trace review-7\n${stdout.replace(box.home, "~/.q2c")}`));
  } finally {
    box.dispose();
  }
}

void main();
