import {
  forceCollide,
  forceLink,
  forceManyBody,
  forceSimulation,
  forceX,
  forceY,
  type SimulationNodeDatum,
} from "d3-force";
import { useMemo } from "react";
import { Link } from "react-router";
import type { Schemas } from "../api/client";
import { useParams } from "../ui/params";

type Node = Schemas["Node"] & SimulationNodeDatum & { x: number; y: number; degree: number };

const WIDTH = 1000;
const MARGIN = { x: 90, y: 40 };
const LABEL_CHARS = 22;
const GOLDEN_ANGLE = 2.4;

const clipped = (text: string) =>
  text.length > LABEL_CHARS ? `${[...text].slice(0, LABEL_CHARS - 1).join("")}…` : text;

/** Linked nodes start together and other groups apart, which leaves few lines crossed. */
function placeNear(one: Node, other: Node, turn: number) {
  const [dx, dy] = [Math.cos(turn * GOLDEN_ANGLE), Math.sin(turn * GOLDEN_ANGLE)];
  const [anchor, added] = other.degree > one.degree ? [other, one] : [one, other];
  const out = 120 * Math.sqrt(turn - 1);
  if (!anchor.degree) Object.assign(anchor, { x: out * dx, y: out * dy });
  if (!added.degree) Object.assign(added, { x: anchor.x + 40 * dx, y: anchor.y + 40 * dy });
}

/** Settled before it is drawn, so that nothing moves and the same graph always looks the same. */
function layOut(graph: Schemas["Graph"]) {
  const nodes = graph.nodes.map((node) => ({ ...node, degree: 0 }) as Node);
  const named = new Map(nodes.map((node) => [node.name, node]));
  const pairs = new Map<string, { source: Node; target: Node; facts: typeof graph.links }>();
  for (const fact of graph.links) {
    const [source, target] = [named.get(fact.subject), named.get(fact.object)] as [Node, Node];
    const id = JSON.stringify([fact.subject, fact.object].sort());
    pairs.set(id, { source, target, facts: [...(pairs.get(id)?.facts ?? []), fact] });
    placeNear(source, target, pairs.size);
    source.degree += 1;
    target.degree += 1;
  }
  const links = [...pairs.values()];
  forceSimulation(nodes)
    .force("link", forceLink(links).distance(140))
    .force("charge", forceManyBody().strength(-500))
    .force("collide", forceCollide(52))
    .force("x", forceX().strength(0.05))
    .force("y", forceY().strength(0.08))
    .stop()
    .tick(300);
  const height = Math.min(760, 260 + 18 * nodes.length);
  for (const [axis, size] of [["x", WIDTH] as const, ["y", height] as const]) {
    const values = nodes.map((node) => node[axis]);
    const [low, extent] = [Math.min(...values), Math.max(...values) - Math.min(...values)];
    for (const node of nodes) {
      const share = extent > 1 ? (node[axis] - low) / extent : 0.5;
      node[axis] = MARGIN[axis] + share * (size - 2 * MARGIN[axis]);
    }
  }
  return { nodes, links, height };
}

export function Graph({ graph }: { graph: Schemas["Graph"] }) {
  const { link } = useParams();
  const { nodes, links, height } = useMemo(() => layOut(graph), [graph]);
  return (
    <div className="graph">
      <svg viewBox={`0 0 ${WIDTH} ${height}`} aria-label="Entities and their links">
        {links.map(({ source, target, facts }) => {
          // Nearer the end with fewer links, where there is more room.
          const share = 0.5 + 0.12 * Math.sign(source.degree - target.degree);
          const at = (axis: "x" | "y") => source[axis] + share * (target[axis] - source[axis]);
          return (
            <g key={facts[0]?.factId} className="link">
              <title>{facts.map((fact) => fact.statement).join("\n")}</title>
              <line x1={source.x} y1={source.y} x2={target.x} y2={target.y} />
              <text x={at("x")} y={at("y")}>
                {clipped(facts.map((fact) => fact.predicate).join(", "))}
              </text>
            </g>
          );
        })}
        {nodes.map(({ name, type, x, y, degree }) => (
          <Link key={name} to={link({ focus: name })} aria-label={`${clipped(name)} (${type})`}>
            <title>{name}</title>
            <circle cx={x} cy={y} r={Math.min(16, 6 + degree)} data-type={type} />
            <text x={x} y={y + Math.min(16, 6 + degree) + 14}>
              {clipped(name)}
            </text>
          </Link>
        ))}
      </svg>
      <p className="row muted" aria-hidden>
        {["PERSON", "PLACE", "ORG", "other"].map((type) => (
          <span key={type}>
            <i data-type={type} /> {type.toLowerCase()}
          </span>
        ))}
      </p>
    </div>
  );
}
