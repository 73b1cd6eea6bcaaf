// What the page says of a tensor and of a cell.

const number = (value) => value.toLocaleString("en");

/** Children that are strings become text nodes. Nothing on this page is parsed as HTML. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function valueText(values, element, digits) {
  if (!values) return "";
  const bits = new Uint32Array(values.buffer, element * values.BYTES_PER_ELEMENT, 1)[0];
  const value = values[element];
  if (Number.isNaN(value))
    return bits === 0x7fadbeef ? (digits > 3 ? "uninitialised" : "unset") : "NaN";
  if (!Number.isFinite(value)) return value > 0 ? "inf" : "-inf";
  if (Number.isInteger(value) && Math.abs(value) < (digits > 3 ? 1e16 : 1e6)) return String(value);
  const rounded = Number(value.toPrecision(digits)),
    size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e6 ? rounded.toExponential() : String(rounded);
}

function heading(view, accesses) {
  const { shape, strides } = view,
    past = { reads: "read", writes: "written", updates: "atomics" };
  const facts = [shape.map(number).join(" × ") || "scalar", view.dtype];
  if (shape.some((size, axis) => size > 1 && strides[axis] !== product(shape.slice(axis + 1)))) {
    const expanded = shape.some((size, axis) => size > 1 && !strides[axis]);
    facts.push(`${expanded ? "expanded, " : ""}strides (${strides.join(", ")})`);
  }
  facts.push(...new Set(accesses.map((access) => past[access.site.verb])));
  return make(
    "span",
    {},
    make("h2", {}, view.name),
    make("span", { className: "about" }, facts.join(" · ")),
  );
}

/** A cell's name and values, and each access that has a lane there. */
function describe(figure, place) {
  if (place < 0) return [];
  const { grid, launch } = figure,
    { view } = grid,
    element = grid.element[place],
    touches = [];
  for (const access of grid.accesses) {
    const { places, active } = access,
      home = grid.home[place];
    let lane = places.indexOf(home);
    for (let next = lane; next >= 0 && !active[lane]; next = places.indexOf(home, next + 1)) {
      if (active[next]) lane = next;
    }
    if (lane >= 0) touches.push({ access, masked: !active[lane], cell: access.cells[lane] });
  }
  if (element < 0 && !touches.length) return [];
  const pointer = `${view.pointer}[${element < 0 ? touches[0].cell : grid.address(element)}]`;
  const lines = [];
  if (element < 0) lines.push([make("b", {}, pointer), `: beyond the edge of ${view.name}`]);
  else {
    const name = `${view.name}[${grid.index(element).join(", ")}]`,
      text = (values) => valueText(values, element, 8);
    lines.push([
      make("b", {}, name),
      figure.before ? ` = ${text(figure.after ?? figure.before)}` : "",
    ]);
    if (figure.after && text(figure.after) !== text(figure.before))
      lines[0].push(`, was ${text(figure.before)}`);
    if (view.pointer && name !== pointer) lines[0].push(` (pointer ${pointer})`);
    if (grid.flags[place] & WRONG) {
      lines.push([
        make("b", {}, "✗ Wrong: "),
        `expected ${text(figure.expected)}, got ${text(figure.after ?? figure.before)}`,
      ]);
    }
    if (grid.flags[place] & NEVER)
      lines.push([
        `No program touches it${launch.fault || launch.cut_short ? " in what was recorded" : ""}.`,
      ]);
  }
  for (const { access, masked } of touches.slice(0, 6)) {
    const { program, site, step } = access,
      when = launch.loops ? `, step ${step + 1}` : "";
    const does = masked ? "masks it off" : `${site.verb} it`;
    const text = `Program ${launch.programName(program)} ${does} on line ${lineNumber(lineOf(site))}${when}`;
    lines.push([make("button", { onclick: () => chooseAccess(access) }, text)]);
  }
  if (touches.length > 6) lines.push([`and ${number(touches.length - 6)} more accesses`]);
  return lines.map((parts) => make("div", {}, ...parts));
}
