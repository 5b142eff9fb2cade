/** The server writes code between fences and tables with bars. Nothing else is taken for markup. */

const CODE = /^(?<fence>`{3,})[^`\n]*\n(?<code>[\s\S]*?)\n\k<fence>$/;
const TABLE = /^(?<head>\|.*\|)\n(?:\|-)+\|(?<rows>(?:\n\|.*\|)+)$/;
const BLOCK = new RegExp(`${CODE.source}|${TABLE.source}`, "gm");

const cellsOf = (row: string) =>
  row
    .slice(1, -1)
    .split(/(?<!\\)\|/)
    .map((cell) => cell.trim().replaceAll("\\|", "|"));

export function PassageText({ content }: { content: string }) {
  const parts = [];
  let start = 0;
  for (const { 0: block, index, groups = {} } of content.matchAll(BLOCK)) {
    const { code, head = "", rows = "" } = groups;
    parts.push(
      <Prose key={`before ${index}`} text={content.slice(start, index)} />,
      code === undefined ? (
        <Grid key={index} head={cellsOf(head)} rows={rows.trim().split("\n").map(cellsOf)} />
      ) : (
        <pre key={index} className="code">
          {code}
        </pre>
      ),
    );
    start = index + block.length;
  }
  return [...parts, <Prose key="rest" text={content.slice(start)} />];
}

function Prose({ text }: { text: string }) {
  return (
    text.trim() && (
      <p className="text" dir="auto">
        {text.replace(/^\n+/, "").trimEnd()}
      </p>
    )
  );
}

// biome-ignore-start lint/suspicious/noArrayIndexKey: cells may repeat, and never move
function Grid({ head, rows }: { head: string[]; rows: string[][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table is scrolled by keyboard too
    <div className="grid" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {head.map((name, column) => (
              <th key={column} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, place) => (
            <tr key={place}>
              {head.map((_, column) => (
                <td key={column} dir="auto">
                  {row[column]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
// biome-ignore-end lint/suspicious/noArrayIndexKey: as above
