// Every node as a tile, rack by rack. It is one canvas, since there may be tens of thousands.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { byNumber, count, stateText, toneOf } from "../format";
import { useStore } from "../store";
import { colour, theme } from "../theme";
import type { MapNode, Taken } from "../types";
import { useSize } from "./basics";

export type Resource = "cpus" | "memory" | "gpus";

interface Tile {
  node: MapNode;
  x: number;
  y: number;
}

interface Plan {
  tiles: Tile[];
  racks: { name: string; x: number; y: number; width: number }[];
  tileWidth: number;
  tileHeight: number;
  height: number;
}

const LABEL_HEIGHT = 22;
const EDGE = 4;
const takenOf = (node: MapNode, resource: Resource): Taken =>
  node[({ cpus: 4, memory: 5, gpus: 6 } as const)[resource]];

function tileShape(nodes: number): [width: number, height: number, gap: number] {
  if (nodes <= 96) return [96, 58, 6];
  if (nodes <= 600) return [26, 26, 3];
  return nodes <= 3000 ? [15, 15, 2] : [9, 9, 1];
}

function layOut(nodes: MapNode[], width: number): Plan {
  const [tileWidth, tileHeight, gap] = tileShape(nodes.length);
  const byRack = new Map<string, MapNode[]>();
  for (const node of nodes) {
    if (!byRack.get(node[2])?.push(node)) byRack.set(node[2], [node]);
  }
  const racks = [...byRack].sort(([a], [b]) => Number(!a) - Number(!b) || byNumber(a, b));
  const mostColumns = Math.max(1, Math.floor((width - 2 * EDGE + gap) / (tileWidth + gap)));
  const plan: Plan = { tiles: [], racks: [], tileWidth, tileHeight, height: 0 };
  let [x, y] = [EDGE, 0];
  for (const [name, members] of racks) {
    const squarish = Math.max(4, 2 ** Math.ceil(Math.log2(Math.sqrt(members.length))));
    const columns = Math.min(mostColumns, members.length, name && tileWidth < 50 ? squarish : Infinity);
    const rackWidth = Math.max(columns * (tileWidth + gap) - gap, 64);
    if (x > EDGE && x + rackWidth > width - EDGE) [x, y] = [EDGE, plan.height + 12];
    plan.racks.push({ name: name || (racks.length > 1 ? "In no rack" : "All nodes"), x, y, width: rackWidth });
    members.forEach((node, i) => {
      const top = y + LABEL_HEIGHT + Math.floor(i / columns) * (tileHeight + gap);
      plan.tiles.push({ node, x: x + (i % columns) * (tileWidth + gap), y: top });
      plan.height = Math.max(plan.height, top + tileHeight + EDGE);
    });
    x += rackWidth + 14 + 2 * gap;
  }
  return plan;
}

function fitted(pen: CanvasRenderingContext2D, text: string, width: number): string {
  let kept = text.length;
  // The end of a name is what tells it from its neighbours'.
  const shortened = (): string => (kept === text.length ? text : `…${text.slice(-kept)}`);
  while (kept > 1 && pen.measureText(shortened()).width > width) kept--;
  return shortened();
}

function paint(pen: CanvasRenderingContext2D, plan: Plan, resource: Resource, isLit: (node: MapNode) => boolean): void {
  const names = [
    "text",
    "muted",
    "track",
    "busy",
    "busy-soft",
    "wait",
    "wait-soft",
    "bad",
    "bad-soft",
    "surface",
    "font",
  ] as const;
  const ink = Object.fromEntries(names.map((name) => [name, colour(name)])) as Record<(typeof names)[number], string>;
  const { tileWidth: width, tileHeight: height } = plan;
  const isLarge = width > 50;
  pen.font = `600 12px ${ink.font}`;
  pen.fillStyle = ink.muted;
  for (const rack of plan.racks) pen.fillText(fitted(pen, rack.name, rack.width), rack.x, rack.y + 14);

  for (const { node, x, y } of plan.tiles) {
    const tone = toneOf(node[1]);
    const [used, total] = takenOf(node, resource);
    const share = total > 0 ? Math.min(1, used / total) : 0;
    const trouble = tone === "wait" || tone === "bad" ? tone : undefined;
    pen.globalAlpha = isLit(node) ? 1 : 0.15;
    if (isLarge) {
      pen.fillStyle = trouble ? ink[`${trouble}-soft`] : tone === "busy" ? ink["busy-soft"] : ink.track;
      pen.beginPath();
      pen.roundRect(x, y, width, height, 6);
      pen.fill();
      pen.fillStyle = ink.text;
      pen.font = `600 12px ${ink.font}`;
      pen.fillText(fitted(pen, node[0], width - 16), x + 8, y + 18);
      pen.fillStyle = trouble ? ink[trouble] : ink.muted;
      pen.font = `11px ${ink.font}`;
      const figures = resource === "memory" ? `${Math.round(100 * share)}% taken` : `${used} of ${total}`;
      pen.fillText(tone === "busy" ? figures : stateText(node[1]), x + 8, y + 35, width - 16);
      pen.fillStyle = ink.surface;
      pen.fillRect(x + 8, y + height - 14, width - 16, 6);
      pen.fillStyle = ink[trouble ?? "busy"];
      pen.fillRect(x + 8, y + height - 14, (width - 16) * share, 6);
      continue;
    }
    pen.fillStyle = trouble ? ink[trouble] : tone === "busy" ? ink["busy-soft"] : ink.track;
    pen.fillRect(x, y, width, height);
    // Trouble has a shape too, for those who cannot tell the colours apart.
    pen.fillStyle = trouble ? ink.surface : ink.busy;
    const filled = Math.ceil(height * share);
    if (!trouble) pen.fillRect(x, y + height - filled, width, filled);
    else if (trouble === "wait") pen.fillRect(x + 2, y + height / 2 - 1, width - 4, 2);
    else pen.fillRect(x + width / 3, y + height / 3, width / 3, height / 3);
  }
}

// The nearest tile in the direction of an arrow key.
function neighbour(tiles: Tile[], from: Tile, [across, down]: [number, number]): Tile {
  let [best, least] = [from, Infinity];
  for (const tile of tiles) {
    const [dx, dy] = [tile.x - from.x, tile.y - from.y];
    const ahead = dx * across + dy * down;
    const distance = ahead + 4 * Math.abs(dx * down + dy * across);
    if (ahead > 0 && distance < least) [best, least] = [tile, distance];
  }
  return best;
}

const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

function described([name, state, , , cpus, , gpus]: MapNode): string {
  const taken = ([used, total]: Taken, things: string): string =>
    total > 0 ? `, ${count(used)} of ${count(total)} ${things}` : "";
  return `${name}: ${stateText(state).toLowerCase()}${taken(cpus, "CPUs")}${taken(gpus, "GPUs")}`;
}

interface Props {
  nodes: MapNode[];
  resource: Resource;
  isLit: (node: MapNode) => boolean;
  chosen?: string;
  onChoose: (name?: string) => void;
}

export function NodeMap({ nodes, resource, isLit, chosen, onChoose }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width } = useSize(box);
  const shade = useStore(theme);
  const plan = useMemo(() => layOut(nodes, width), [nodes, width]);
  const [pointedName, point] = useState<string>();
  const [pointed, selected] = [pointedName, chosen].map((name) => plan.tiles.find((tile) => tile.node[0] === name));

  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen || width === 0) return;
    // Browsers refuse a canvas that is too tall.
    const scale = Math.min(devicePixelRatio, 16_000 / plan.height);
    Object.assign(pen.canvas, { width: width * scale, height: plan.height * scale });
    pen.scale(scale, scale);
    paint(pen, plan, resource, isLit);
  }, [plan, width, resource, isLit, shade]);

  const nameAt = ({ offsetX, offsetY }: MouseEvent): string | undefined =>
    plan.tiles.find(
      ({ x, y }) => offsetX >= x && offsetX <= x + plan.tileWidth && offsetY >= y && offsetY <= y + plan.tileHeight,
    )?.node[0];
  const press = (event: KeyboardEvent): void => {
    const from = pointed ?? selected;
    const lit = plan.tiles.filter((tile) => isLit(tile.node));
    const arrow = ARROWS[event.key];
    if (event.key === "Enter") onChoose((from ?? lit[0])?.node[0]);
    if (event.key === "Escape") onChoose();
    if (!arrow || event.altKey) return;
    event.preventDefault();
    point((from ? neighbour(lit, from, arrow) : lit[0])?.node[0]);
    requestAnimationFrame(() => box.current?.querySelector(".ring.pointed")?.scrollIntoView({ block: "nearest" }));
  };
  const frame = ({ x, y }: Tile): JSX.CSSProperties => ({
    left: `${x}px`,
    top: `${y}px`,
    width: `${plan.tileWidth}px`,
    height: `${plan.tileHeight}px`,
  });
  const tipSide = (tile: Tile): JSX.CSSProperties =>
    tile.x < width / 2 ? { left: `${tile.x}px` } : { right: `${width - tile.x - plan.tileWidth}px` };

  return (
    <div ref={box} class="map">
      <canvas
        ref={canvas}
        role="application"
        aria-label="Node map. Arrow keys move, and Enter opens a node."
        tabIndex={0}
        style={{ height: `${plan.height}px`, cursor: pointed ? "pointer" : "" }}
        onMouseMove={(event) => point(nameAt(event))}
        onMouseLeave={() => point(undefined)}
        onBlur={() => point(undefined)}
        onClick={(event) => onChoose(nameAt(event))}
        onKeyDown={press}
      />
      {selected && <span class="ring" style={frame(selected)} />}
      {pointed && <span class="ring pointed" style={frame(pointed)} />}
      <div aria-live="polite">
        {pointed && (
          <span class="tip" style={{ top: `${pointed.y - 32}px`, ...tipSide(pointed) }}>
            {described(pointed.node)}
          </span>
        )}
      </div>
    </div>
  );
}
