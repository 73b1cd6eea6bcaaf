// What is painted over a grid: values, crosses, the names of programs, and rulers.

function paintMark(pen, figure, roomy, place, state, left, top, width, height) {
  const write = (text, fillStyle, font, share) => {
    Object.assign(pen, { fillStyle, font: `${font} system-ui, sans-serif` });
    pen.fillText(text, left + width / 2, top + height * share, width - 4);
  };
  const fill = (fillStyle, ...box) => Object.assign(pen, { fillStyle }).fillRect(...box);
  if (Math.min(width, height) < 8 && state & WRONG && figure.mostlyWrong) {
    // let the tiles show
    return fill(pattern("crosses", "#fff4", RED), left, top, width, height);
  }
  if (Math.min(width, height) < 8)
    return fill(RED, left, top, Math.max(width, 4), Math.max(height, 4));
  if (state & OUTSIDE) return write("!", "#fff", "bold 11px", 0.55);
  if (roomy && !(state & TOUCHED))
    fill("#ffffffc8", left + 2, top + height * 0.72 - 7, width - 3, 13);
  if (roomy)
    write(
      valueText(figure.after ?? figure.before, figure.grid.element[place], 3),
      INK,
      "11px",
      0.72,
    );
  if (!(state & WRONG)) return;
  const arm = roomy ? 3.5 : Math.min(width, height) / 3.5;
  const x = roomy ? left + width - 8 : left + width / 2,
    y = roomy ? top + 8 : top + height / 2;
  const cross = `M${x - arm} ${y - arm}l${2 * arm} ${2 * arm}m0 ${-2 * arm}l${-2 * arm} ${2 * arm}`;
  Object.assign(pen, { strokeStyle: RED, lineWidth: roomy ? 2 : 1.6 }).stroke(new Path2D(cross));
}

/** Name a tile's programs in its middle, or in its first cell if the cells hold values. */
function paintLabel(pen, { grid, launch, expected }, roomy, cells) {
  const [at, left, top] = cells[0],
    count = grid.programs[at];
  const names = [launch.accesses[grid.first[at]].program, grid.last[at]].map(launch.programName);
  const rows = new Set(cells.map((cell) => cell[2])),
    middle = [...rows][(rows.size - 1) >> 1];
  const whole = cells.filter((cell) => cell[2] === (roomy ? top : middle));
  const row = whole.slice(0, whole.findIndex((cell, i) => cell[3] !== whole[i + 1]?.[1]) + 1); // unbroken
  const room = roomy && expected ? 30 : row.length * (row[0][3] - row[0][1]); // spare the crosses
  pen.font = `600 ${roomy ? 10 : 12}px system-ui, sans-serif`;
  const choices =
    count > 1 ? [`${count} programs`, `×${count}`] : [`program ${names[0]}`, names[0]];
  if (count === 2)
    choices.unshift(`programs ${names.join(" and ")}`, names.join(" and "), names.join("+"));
  const text = choices.find((each) => pen.measureText(each).width * 1.1 + 4 <= room);
  const tall = cells.at(-1)[4] - top;
  if (!text || tall < 10) return;
  const half = pen.measureText(text).width / 2 + 3,
    high = roomy ? 11 : Math.min(16, tall - 1);
  const x = roomy ? left + half + 2 : (row[(row.length - 1) >> 1][1] + row[row.length >> 1][3]) / 2;
  const y = roomy
    ? top + 8
    : (middle + row[0][4]) / 2 + (rows.size % 2 ? 0 : (row[0][4] - middle) / 2);
  Object.assign(pen, { fillStyle: "#ffffffe6" }).fillRect(x - half, y - high / 2, 2 * half, high);
  Object.assign(pen, { fillStyle: INK }).fillText(text, x, y + 1);
}

/** Row and column numbers at powers of two, where tiles begin, and the index of each slice. */
function paintRulers(pen, grid, frame, px, py) {
  const every = (size, room) => 2 ** Math.max(0, Math.ceil(Math.log2(room / size)));
  const write = (text, x, y, textAlign) => Object.assign(pen, { textAlign }).fillText(text, x, y);
  Object.assign(pen, {
    fillStyle: "#57606a",
    font: "10px system-ui, sans-serif",
    textBaseline: "top",
  });
  const margin = grid.gap - Math.min(...grid.low);
  const ticks = (pitch, count, length, size, room, start, end, mark) => {
    const slices = pitch * size < room ? 1 : count,
      step = every(size, room);
    for (let slice = 0; slice < slices; slice++) {
      const from = Math.max(0, Math.ceil((start / size - slice * pitch - margin) / step) * step);
      for (let i = from; i < length && (slice * pitch + i) * size < end; i += step)
        mark(slice * pitch + i, i);
    }
  };
  const columns = Math.min(grid.along.size, grid.size),
    rows = grid.down.size;
  ticks(
    grid.pitchX,
    grid.across,
    columns,
    frame.x,
    34,
    frame.left,
    frame.left + frame.width,
    (x, i) => {
      x = px(x - grid.low[2]);
      if (x >= LEFT && x < frame.width - 16) write(grid.wraps ? `+${i}` : i, x + 1, 4, "left");
    },
  );
  ticks(
    grid.pitchY,
    grid.height / grid.pitchY,
    rows,
    frame.y,
    20,
    frame.top,
    frame.top + frame.height,
    (y, i) => {
      y = py(y + grid.gap - grid.low[1]);
      if (y >= TOP) write(grid.wraps ? i * grid.along.size : i, LEFT - 5, y + 1, "right");
    },
  );
  if (grid.gap * frame.y < 9 || grid.pitchX * frame.x < 44) return;
  for (let slice = 0; slice < grid.slices; slice++) {
    const place = grid.place(slice, grid.low[1], grid.low[2]);
    const x = px(place % grid.width),
      y = py(Math.floor(place / grid.width)) - 11;
    if (x < LEFT || y < TOP - 2 || y > frame.height) continue;
    const index = grid.index(slice * grid.down.size * grid.along.size);
    const inner = grid.view.shape.flatMap((size, axis) => (size > 1 ? [axis] : [])).slice(-2);
    write(`[${index.map((i, axis) => (inner.includes(axis) ? ":" : i)).join(", ")}]`, x, y, "left");
  }
}
