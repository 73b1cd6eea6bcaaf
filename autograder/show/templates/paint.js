// Paint the visible part of a grid. Each state has a pattern or a mark, and never only a hue.

// From Paul Tol's "light" scheme for colour-blind readers, darker and lighter in turn. There are
// seven, so that the rows of a grid whose width is a power of two start with different ones.
const COLOURS = ["#77aadd", "#eedd88", "#ee8866", "#99ddff", "#44bb99", "#ffaabb", "#bbcc33"];
const INK = "#1b1f24",
  RED = "#a50f15";
const LEFT = 50,
  TOP = 18; // pixels for the rulers
const ROOMY = { x: 44, y: 30 }; // a cell that has room for its value
const colourOf = (program) => COLOURS[program % COLOURS.length];

const patterns = new Map();
function pattern(kind, ground, mark) {
  const key = kind + ground + mark;
  if (!patterns.has(key)) {
    const pen = new OffscreenCanvas(16, 16).getContext("2d");
    const diagonals = "M-8 8L8 -8M-8 24L24 -8M8 24L24 8";
    const stroke = (path, colour, width) => {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke(new Path2D(path));
    };
    Object.assign(pen, { fillStyle: ground }).fillRect(0, 0, 16, 16);
    if (kind === "stripes") (stroke(diagonals, "#ffffffb0", 6.5), stroke(diagonals, mark, 4.5));
    if (kind === "lines") stroke("M0 .5H16M0 4.5H16M0 8.5H16M0 12.5H16", mark, 1);
    if (kind === "dots") stroke("M3 4H5M11 12H13", mark, 2);
    if (kind === "crosses") stroke("M0 0L16 16M16 0L0 16M8 0L16 8L8 16L0 8Z", mark, 1);
    patterns.set(key, pen.createPattern(pen.canvas, "repeat"));
  }
  return patterns.get(key);
}

/** `first` and `last` are programs that touch the cell. */
function fillOf(flags, first, last) {
  if (flags & OUTSIDE) return RED;
  if (flags & SHARED) return pattern("stripes", colourOf(first), colourOf(last));
  if (flags & TOUCHED) return colourOf(first);
  if (flags & MASKED) return pattern("lines", colourOf(last) + "30", "#a3a9b1");
  if (flags & NEVER) return pattern("dots", "#fff", "#8c939c");
  return flags & CELL ? "#eceef1" : "#fff";
}

/** A sample of `flag`, in the colours of the first cell that has it. */
function paintSwatch(canvas, { grid, launch }, flag) {
  const at = grid.home[grid.flags.findIndex((each) => each & flag)];
  const pen = Object.assign(canvas, { width: 14, height: 14 }).getContext("2d");
  const first = launch.accesses[grid.first[at]]?.program;
  pen.fillStyle = flag === WRONG ? RED : fillOf(flag | CELL, first, grid.last[at]);
  pen.fillRect(0, 0, 14, 14);
  const mark = { [WRONG]: "M3 3L11 11M11 3L3 11", [OUTSIDE]: "M7 2V8M7 10V12" }[flag];
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2 }).stroke(new Path2D(mark));
}

/** `frame` has a cell's size (x, y), the scrolled distance (left, top), and the window's size. */
function paint(pen, figure, frame) {
  const { grid, launch } = figure,
    { flags, home, first, last, width, height } = grid;
  const px = (x) => Math.round(LEFT + x * frame.x - frame.left);
  const py = (y) => Math.round(TOP + y * frame.y - frame.top);
  // Cells of under two pixels are painted in blocks, in which a wrong or stray one wins.
  const dx = Math.ceil(2 / frame.x),
    dy = Math.ceil(2 / frame.y);
  const x0 = Math.floor(frame.left / frame.x),
    x1 = Math.min(width, x0 + frame.width / frame.x + 1);
  const y0 = Math.floor(frame.top / frame.y),
    y1 = Math.min(height, y0 + frame.height / frame.y + 1);
  const roomy = frame.x >= ROOMY.x && frame.y >= ROOMY.y,
    side = Math.min(frame.x, frame.y);
  const owner = (place) =>
    flags[place] & MASKED ? -1 - last[home[place]] : grid.group[home[place]];
  const paths = {
    cell: new Path2D(),
    tile: new Path2D(),
    program: new Path2D(),
    edge: new Path2D(),
  };
  const borderOf = (place, next) => {
    if ((flags[place] ^ flags[next]) & CELL) return paths.edge;
    if (next < 0 ? owner(place) : owner(place) !== owner(next)) return paths.program;
    if (owner(place) > 0 && next >= 0 && first[home[place]] !== first[home[next]])
      return paths.tile;
    return side >= 8 && flags[place] ? paths.cell : null;
  };
  const tiles = new Map(),
    marks = [];
  pen.save();
  pen.clip(new Path2D(`M${LEFT - 1} ${TOP - 1}H${frame.width}V${frame.height}H${LEFT - 1}`));
  for (let y = y0; y < y1; y += dy) {
    const top = py(y),
      bottom = py(Math.min(y + dy, height));
    let run = null,
      runStart = 0;
    const endRun = (end) => {
      if (run)
        Object.assign(pen, { fillStyle: run }).fillRect(
          runStart,
          top,
          end - runStart,
          bottom - top,
        );
    };
    for (let x = x0; x < x1; x += dx) {
      const place = y * width + x,
        at = home[place],
        left = px(x),
        right = px(Math.min(x + dx, width));
      let state = flags[place];
      for (let j = 0; j < dy; j++) {
        for (let i = 0; i < dx && x + i < width; i++)
          state |= flags[place + j * width + i] & (WRONG | OUTSIDE);
      }
      const fill = fillOf(state, launch.accesses[first[at]]?.program, last[at]);
      if (fill !== run) (endRun(left), (run = fill), (runStart = left));
      if (x + dx >= x1) endRun(right);
      const line = (next, ...ends) => {
        const path = borderOf(place, next);
        (path?.moveTo(ends[0], ends[1]), path?.lineTo(ends[2], ends[3]));
      };
      if (!x) line(-1, left, top, left, bottom);
      if (!y) line(-1, left, top, right, top);
      line(x + dx < width ? place + dx : -1, right, top, right, bottom);
      line(y + dy < height ? place + dy * width : -1, left, bottom, right, bottom);
      if (state & (WRONG | OUTSIDE) || (roomy && state & CELL)) {
        marks.push([place, state, left, top, right - left, bottom - top]);
      }
      if (state & (TOUCHED | SHARED) && left >= LEFT && top >= TOP) {
        const key = first[at] * 2 ** 32 + grid.group[at];
        if (!tiles.has(key)) tiles.set(key, []);
        tiles.get(key).push([at, left, top, right, bottom]);
      }
    }
  }
  pen.translate(0.5, 0.5);
  const strokes = {
    cell: ["#00000020", 1],
    tile: ["#00000070", 1],
    program: ["#3a414a", 1],
    edge: [INK, 2],
  };
  for (const [kind, [strokeStyle, lineWidth]] of Object.entries(strokes)) {
    Object.assign(pen, { strokeStyle, lineWidth, lineCap: "square" }).stroke(paths[kind]);
  }
  pen.translate(-0.5, -0.5);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const mark of marks) paintMark(pen, figure, roomy, ...mark);
  for (const cells of tiles.values()) paintLabel(pen, figure, roomy, cells);
  if (figure.cursor >= 0) {
    const [wide, high] = [frame.x, frame.y].map((size) => Math.max(size, 10));
    const x = px((figure.cursor % width) + 0.5),
      y = py(Math.floor(figure.cursor / width) + 0.5);
    for (const [strokeStyle, lineWidth] of [
      ["#fff", 5],
      ["#000", 2.5],
    ]) {
      Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(
        x - wide / 2,
        y - high / 2,
        wide,
        high,
      );
    }
  }
  pen.restore();
  paintRulers(pen, grid, frame, px, py);
}
