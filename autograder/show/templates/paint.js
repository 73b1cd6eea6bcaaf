// Paint the visible part of a grid. Each state has a pattern or a mark, and never only a hue.

// From Paul Tol's "light" scheme for colour-blind readers, darker and lighter in turn. There are
// seven, so that the rows of a grid whose width is a power of two start with different ones.
const COLOURS = ["#77aadd", "#eedd88", "#ee8866", "#99ddff", "#44bb99", "#ffaabb", "#bbcc33"];
const INK = "#1b1f24", RED = "#a50f15";
const LEFT = 50, TOP = 18; // pixels for the rulers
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
    if (kind === "stripes") stroke(diagonals, "#ffffffb0", 6.5), stroke(diagonals, mark, 4.5);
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
  const { grid, launch } = figure, { flags, home, first, last, width, height } = grid;
  const px = (x) => Math.round(LEFT + x * frame.x - frame.left);
  const py = (y) => Math.round(TOP + y * frame.y - frame.top);
  // Cells of under two pixels are painted in blocks, in which a wrong or stray one wins.
  const dx = Math.ceil(2 / frame.x), dy = Math.ceil(2 / frame.y);
  const x0 = Math.floor(frame.left / frame.x), x1 = Math.min(width, x0 + frame.width / frame.x + 1);
  const y0 = Math.floor(frame.top / frame.y), y1 = Math.min(height, y0 + frame.height / frame.y + 1);
  const roomy = frame.x >= ROOMY.x && frame.y >= ROOMY.y, side = Math.min(frame.x, frame.y);
  const owner = (place) => (flags[place] & MASKED ? -1 - last[home[place]] : grid.group[home[place]]);
  const paths = { cell: new Path2D(), tile: new Path2D(), program: new Path2D(), edge: new Path2D() };
  const borderOf = (place, next) => {
    if ((flags[place] ^ flags[next]) & CELL) return paths.edge;
    if (next < 0 ? owner(place) : owner(place) !== owner(next)) return paths.program;
    if (owner(place) > 0 && next >= 0 && first[home[place]] !== first[home[next]]) return paths.tile;
    return side >= 6 && flags[place] ? paths.cell : null;
  };
  const tiles = new Map(), marks = [];
  pen.save();
  pen.clip(new Path2D(`M${LEFT - 1} ${TOP - 1}H${frame.width}V${frame.height}H${LEFT - 1}`));
  for (let y = y0; y < y1; y += dy) {
    const top = py(y), bottom = py(Math.min(y + dy, height));
    let run = null, runStart = 0;
    const endRun = (end) => {
      if (run) Object.assign(pen, { fillStyle: run }).fillRect(runStart, top, end - runStart, bottom - top);
    };
    for (let x = x0; x < x1; x += dx) {
      const place = y * width + x, at = home[place], left = px(x), right = px(Math.min(x + dx, width));
      let state = flags[place];
      for (let j = 0; j < dy; j++) {
        for (let i = 0; i < dx && x + i < width; i++) state |= flags[place + j * width + i] & (WRONG | OUTSIDE);
      }
      const fill = fillOf(state, launch.accesses[first[at]]?.program, last[at]);
      if (fill !== run) endRun(left), (run = fill), (runStart = left);
      if (x + dx >= x1) endRun(right);
      const line = (next, ...ends) => {
        const path = borderOf(place, next);
        path?.moveTo(ends[0], ends[1]), path?.lineTo(ends[2], ends[3]);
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
  const strokes = { cell: ["#00000020", 1], tile: ["#00000070", 1], program: ["#3a414a", 1], edge: [INK, 2] };
  for (const [kind, [strokeStyle, lineWidth]] of Object.entries(strokes)) {
    Object.assign(pen, { strokeStyle, lineWidth, lineCap: "square" }).stroke(paths[kind]);
  }
  pen.translate(-0.5, -0.5);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
  for (const mark of marks) paintMark(pen, figure, roomy, ...mark);
  for (const cells of tiles.values()) paintLabel(pen, figure, roomy, cells);
  if (figure.cursor >= 0) {
    const [wide, high] = [frame.x, frame.y].map((size) => Math.max(size, 10));
    const x = px((figure.cursor % width) + 0.5), y = py(Math.floor(figure.cursor / width) + 0.5);
    for (const [strokeStyle, lineWidth] of [["#fff", 5], ["#000", 2.5]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).strokeRect(x - wide / 2, y - high / 2, wide, high);
    }
  }
  pen.restore();
  paintRulers(pen, grid, frame, px, py);
}

function paintMark(pen, figure, roomy, place, state, left, top, width, height) {
  const write = (text, fillStyle, font, share) => {
    Object.assign(pen, { fillStyle, font: `${font} system-ui, sans-serif` });
    pen.fillText(text, left + width / 2, top + height * share, width - 4);
  };
  const fill = (fillStyle, ...box) => Object.assign(pen, { fillStyle }).fillRect(...box);
  if (Math.min(width, height) < 8 && state & WRONG && figure.mostlyWrong) { // let the tiles show
    return fill(pattern("crosses", "#fff4", RED), left, top, width, height);
  }
  if (Math.min(width, height) < 8) return fill(RED, left, top, Math.max(width, 4), Math.max(height, 4));
  if (state & OUTSIDE) return write("!", "#fff", "bold 11px", 0.55);
  if (roomy && !(state & TOUCHED)) fill("#ffffffc8", left + 2, top + height * 0.72 - 7, width - 3, 13);
  if (roomy) write(valueText(figure.after ?? figure.before, figure.grid.element[place], 3), INK, "11px", 0.72);
  if (!(state & WRONG)) return;
  const arm = roomy ? 3.5 : Math.min(width, height) / 3.5;
  const x = roomy ? left + width - 8 : left + width / 2, y = roomy ? top + 8 : top + height / 2;
  const cross = `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;
  Object.assign(pen, { strokeStyle: RED, lineWidth: roomy ? 2 : 1.6 }).stroke(new Path2D(cross));
}

/** Name a tile's programs in its middle, or in its first cell if the cells hold values. */
function paintLabel(pen, { grid, launch, expected }, roomy, cells) {
  const [at, left, top] = cells[0], count = grid.programs[at];
  const names = [launch.accesses[grid.first[at]].program, grid.last[at]].map(launch.programName);
  const rows = new Set(cells.map((cell) => cell[2])), middle = [...rows][(rows.size - 1) >> 1];
  const row = cells.filter((cell) => cell[2] === middle);
  const room = roomy && expected ? 30 : row.length * (row[0][3] - row[0][1]); // spare the crosses
  pen.font = `600 ${roomy ? 10 : 12}px system-ui, sans-serif`;
  const choices = count > 1 ? [`${count} programs`, `×${count}`] : [`program ${names[0]}`, names[0]];
  if (count === 2) choices.unshift(`programs ${names.join(" and ")}`, names.join(" and "), names.join("+"));
  const text = choices.find((each) => pen.measureText(each).width + 6 <= room);
  const tall = cells.at(-1)[4] - top;
  if (!text || tall < 10) return;
  const half = pen.measureText(text).width / 2 + 3, high = roomy ? 11 : Math.min(16, tall - 1);
  const x = roomy ? left + half + 2 : (row[(row.length - 1) >> 1][1] + row[row.length >> 1][3]) / 2;
  const y = roomy ? top + 8 : (middle + row[0][4]) / 2 + (rows.size % 2 ? 0 : (row[0][4] - middle) / 2);
  Object.assign(pen, { fillStyle: "#ffffffe6" }).fillRect(x - half, y - high / 2, 2 * half, high);
  Object.assign(pen, { fillStyle: INK }).fillText(text, x, y + 1);
}

/** Row and column numbers at powers of two, where tiles begin, and the index of each slice. */
function paintRulers(pen, grid, frame, px, py) {
  const every = (size, room) => 2 ** Math.max(0, Math.ceil(Math.log2(room / size)));
  const write = (text, x, y, textAlign) => Object.assign(pen, { textAlign }).fillText(text, x, y);
  Object.assign(pen, { fillStyle: "#57606a", font: "10px system-ui, sans-serif", textBaseline: "top" });
  const margin = grid.gap - Math.min(...grid.low);
  const ticks = (pitch, count, length, size, room, start, end, mark) => {
    const slices = pitch * size < room ? 1 : count, step = every(size, room);
    for (let slice = 0; slice < slices; slice++) {
      const from = Math.max(0, Math.ceil((start / size - slice * pitch - margin) / step) * step);
      for (let i = from; i < length && (slice * pitch + i) * size < end; i += step) mark(slice * pitch + i, i);
    }
  };
  const columns = Math.min(grid.along.size, grid.size), rows = grid.down.size;
  ticks(grid.pitchX, grid.across, columns, frame.x, 34, frame.left, frame.left + frame.width, (x, i) => {
    x = px(x - grid.low[2]);
    if (x >= LEFT && x < frame.width - 16) write(grid.wraps ? `+${i}` : i, x + 1, 4, "left");
  });
  ticks(grid.pitchY, grid.height / grid.pitchY, rows, frame.y, 20, frame.top, frame.top + frame.height, (y, i) => {
    y = py(y + grid.gap - grid.low[1]);
    if (y >= TOP) write(grid.wraps ? i * grid.along.size : i, LEFT - 5, y + 1, "right");
  });
  if (grid.gap * frame.y < 9 || grid.pitchX * frame.x < 44) return;
  for (let slice = 0; slice < grid.slices; slice++) {
    const place = grid.place(slice, grid.low[1], grid.low[2]);
    const x = px(place % grid.width), y = py(Math.floor(place / grid.width)) - 11;
    if (x < LEFT || y < TOP - 2 || y > frame.height) continue;
    const index = grid.index(slice * grid.down.size * grid.along.size);
    const inner = grid.view.shape.flatMap((size, axis) => (size > 1 ? [axis] : [])).slice(-2);
    write(`[${index.map((i, axis) => (inner.includes(axis) ? ":" : i)).join(", ")}]`, x, y, "left");
  }
}
