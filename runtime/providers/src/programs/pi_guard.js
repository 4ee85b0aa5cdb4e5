// An extension that keeps Pi's reading tools out of the paths that whip hides.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { relative, resolve } from "node:path";

const hidden = JSON.parse(process.env.WHIP_HIDDEN_PATHS);

export default function (pi) {
  // Pi tries other spellings of a path that is missing, so it gets only the real one.
  pi.on("tool_call", ({ input }) => {
    const path = realpathSync.native(resolve((input.path || ".").replace(/^~(?=\/|$)/, homedir)));
    if (hidden.some((outer) => `${path}/`.startsWith(`${outer}/`))) {
      return { block: true, reason: `No agent may read ${path}` };
    }
    input.path = path;
  });

  // Each line of a search begins with its file's path from the folder that was searched.
  pi.on("tool_result", ({ toolName, input, content }) => {
    if (toolName !== "grep") return;
    const names = hidden.map((path) => relative(input.path, path));
    const isFrom = (line, name) => line.startsWith(name) && /^(\/|:\d+: |-\d+- )/.test(line.slice(name.length));
    const lines = content.flatMap((part) => part.text.split("\n"));
    const text = lines.filter((line) => !names.some((name) => isFrom(line, name))).join("\n");
    return { content: [{ type: "text", text: text || "No matches found" }], details: {} };
  });
}
