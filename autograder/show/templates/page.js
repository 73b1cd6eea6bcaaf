// The controls: a launch, a program, a line and a step choose the accesses that are drawn.

const $ = (id) => document.getElementById(id);
const { recording, wrong, limits } = JSON.parse($("data").textContent);
const ALL = -1;
const lineOf = (place) => `${place.line} ${place.file}`;
// A notebook numbers the lines of each cell anew.
const lineNumber = (key) =>
  launch.source.find((row) => lineOf(row) === key)?.number ?? parseInt(key);
let launch,
  figures = [],
  steps = [],
  choice;

async function openLaunch(index) {
  const stored = recording.launches[index],
    [columns, rows] = stored.grid;
  const axes = stored.grid.findLastIndex((size) => size > 1) + 1;
  const programName = (id) => {
    const place = [id % columns, Math.floor(id / columns) % rows, Math.floor(id / columns / rows)];
    return axes > 1 ? `(${place.slice(0, axes).join(", ")})` : String(id);
  };
  const opened = { ...stored, programName, accesses: await readAccesses(stored) };
  const views = [...stored.views],
    marks = wrong?.launch === index ? wrong : null;
  const marked = marks && (Number.isInteger(marks.view) ? views[marks.view] : marks.view);
  if (marked && !views.includes(marked)) views.push(marked);
  const made = [],
    elements = [];
  for (const view of views) {
    const accesses = opened.accesses.filter((access) => views[access.site.view] === view);
    if (!view.drawn) {
      const text = `Not drawn: a launch has room for ${number(limits.cells)} cells. Try a smaller input.`;
      elements.push(make("figure", {}, heading(view, accesses), make("p", {}, text)));
      continue;
    }
    const read = (packed) => unpack(packed, product(view.shape)),
      own = view === marked ? marks : {};
    const values = {
      before: await read(view.before),
      after: await read(view.after),
      expected: await read(own.expected),
    };
    made.push(new Figure(opened, new Grid(view, accesses, await read(own.cells)), values));
    elements.push(made.at(-1).element);
  }
  if (+$("launch").value !== index) return; // another was picked meanwhile
  [launch, figures] = [opened, made];
  launch.faulting =
    launch.fault &&
    launch.accesses.findLast((access) => lineOf(access.site) === lineOf(launch.fault));
  document.querySelector("main").hidden = false;
  // What is wrong comes first, and after a wrong result, the tensors that are partly left out.
  const blamed = figures.filter(
    ({ grid, expected }) => expected || grid.accesses.includes(launch.faulting),
  );
  const missed = ({ grid }) =>
    grid.fixed.some((cell, place) => cell && !grid.anyone[grid.home[place]]);
  if (marks) blamed.push(...figures.filter(missed));
  $("tensors").replaceChildren(
    ...new Set([...blamed.map((figure) => figure.element), ...elements]),
  );
  showNotice();
  showPrograms();
  showSource();
  fitFigures();
  if (launch.faulting) showFault();
  else choose({ program: ALL, line: null, step: ALL });
  figures.find((figure) => figure.expected)?.moveToFirst(WRONG);
  document.body.dataset.launch = launch.number;
}

function showNotice() {
  const notes = [],
    kept = recording.launches.length;
  if (kept < recording.total) {
    const last = recording.launches.at(-1).fault ? "the one that faults" : "the last";
    notes.push(
      `Of ${number(recording.total)} launches, this page keeps ${kept > 1 ? `the first ${kept - 1} and ` : ""}${last}.`,
    );
  }
  if (launch.cut_short) {
    notes.push(
      `Recording stopped at its limit of ${number(limits.lanes)} lanes, so later accesses are missing. Try a smaller input.`,
    );
  }
  $("notice").textContent = notes.join("\n");
}

/** A button for each program, in the shape of the grid. A large grid has only the slider. */
function showPrograms() {
  const count = product(launch.grid),
    ran = launch.accesses.at(-1)?.program ?? ALL;
  const columns = launch.grid[0] < count && launch.grid[0] <= 5 ? launch.grid[0] : "auto-fill";
  $("program").max = ran;
  $("programs").style.gridTemplateColumns =
    `repeat(${columns}, ${launch.programName(count - 1).length + 3}ch)`;
  $("programs").replaceChildren(
    ...Array.from({ length: count <= 64 ? count : 0 }, (_, id) => {
      const onclick = () => choose({ program: choice.program === id ? ALL : id });
      const button = make("button", { onclick, disabled: id > ran }, launch.programName(id));
      button.style.background = colourOf(id);
      return button;
    }),
  );
}

function showSource() {
  $("source").replaceChildren();
  launch.source.forEach((each, i) => {
    const key = lineOf(each),
      before = launch.source[i - 1];
    const sites = launch.sites.filter((site) => lineOf(site) === key);
    const notes = new Set(sites.map((site) => `${site.verb} ${launch.views[site.view].name}`));
    const faults = launch.fault && lineOf(launch.fault) === key;
    const note = make("small", {}, (faults ? "✗ " : "") + [...notes].join(", "));
    const row = make(sites.length ? "button" : "div", { className: "line", key });
    row.append(make("span", {}, each.number), make("code", {}, each.text), note);
    if (faults) row.classList.add("fault");
    if (sites.length) row.onclick = () => choose({ line: choice.line === key ? null : key });
    const follows = before?.file === each.file && before.line === each.line - 1;
    $("source").append(follows ? "" : make("h3", {}, each.heading), row);
  });
  const first = $("source").querySelector(".fault") ?? $("source").querySelector("button");
  $("source").scrollTop = first ? first.offsetTop - $("source").clientHeight / 2 : 0;
}

/** Matrices share one scale where they can, so that a tile has the same size in each. */
function fitFigures() {
  // The page may yet get a scroll bar. In a frame that is hidden or not laid out, it has no width.
  const room = Math.max($("tensors").clientWidth - 16, 200);
  const matrices = figures.filter(({ grid }) => !grid.wraps && grid.slices === 1);
  const common = Math.min(...matrices.map((figure) => figure.square(room)));
  for (const figure of figures) {
    const own = figure.square(room);
    figure.fit(room, matrices.includes(figure) && common > own / 3 ? common : own);
  }
}

function choose(change) {
  choice = { ...choice, ...change };
  const { program, line } = choice,
    sites = new Set(launch.sites.filter((site) => !line || lineOf(site) === line));
  const matches = (access) =>
    (program === ALL || access.program === program) && sites.has(access.site);
  steps = [...new Set(launch.accesses.filter(matches).map((access) => access.step))].sort(
    (a, b) => a - b,
  );
  if (steps.length < 2 || !steps.includes(choice.step)) choice.step = ALL;
  const { step } = choice,
    chosen = (access) => matches(access) && (step === ALL || access.step === step);
  for (const figure of figures) figure.select(chosen);

  const count = product(launch.grid);
  $("program").value = program;
  $("program").ariaValueText = $("program-name").value =
    program === ALL ? `all ${number(count)}` : launch.programName(program);
  [...$("programs").children].forEach((button, id) => (button.ariaPressed = id === program));
  for (const row of $("source").querySelectorAll("button")) row.ariaPressed = row.key === line;
  $("loop").hidden = !launch.loops;
  Object.assign($("step"), {
    max: steps.length - 1,
    disabled: steps.length < 2,
    value: steps.indexOf(step),
  });
  $("step").ariaValueText = $("step-name").value =
    step === ALL ? `all ${steps.length}` : `${step + 1} of ${steps.at(-1) + 1}`;

  const atFault = launch.faulting?.program === program && line && chosen(launch.faulting);
  const parts = [
    program !== ALL
      ? `program ${launch.programName(program)}`
      : count === 1
        ? "the only program"
        : `all ${number(count)} programs`,
  ];
  if (line) parts.push(`line ${lineNumber(line)}`);
  if (step !== ALL) parts.push(`step ${step + 1}`);
  const tiles = new Set([...sites].map((site) => site.tile.join(" × ")));
  const tile = line && tiles.size === 1 ? `: a tile of ${[...tiles][0] || 1}` : "";
  $("showing").textContent =
    `${atFault ? "✗ The fault, in" : "Showing"} ${parts.join(", ")}${tile}`;
  $("everything").hidden = program === ALL && parts.length === 1;
  $("to-fault").hidden = !launch.faulting || atFault;
}

function chooseAccess({ program, site, step }) {
  choose({ program, line: lineOf(site), step });
}

/** A race takes two programs, so it shows them all, at the first cell that they share. */
function showFault() {
  const access = launch.faulting,
    figure = figures.find(({ grid }) => grid.accesses.includes(access));
  const race = launch.fault.kind === "race";
  if (race) choose({ program: ALL, line: null, step: ALL });
  else chooseAccess(access);
  if (!figure) return;
  const places = access.places.filter((place, lane) => place >= 0 && access.active[lane]);
  figure.moveTo(
    places.find((place) => figure.grid.flags[place] & (race ? SHARED : OUTSIDE)) ?? ALL,
    true,
  );
}

function pickLaunch() {
  openLaunch(+$("launch").value).catch(
    (error) => ($("notice").textContent = `This trace cannot be drawn: ${error}`),
  );
}

$("launch").append(
  ...recording.launches.map(({ number, kernel, grid, fault }, value) => {
    const shape = grid
      .slice(0, Math.max(1, grid.findLastIndex((size) => size > 1) + 1))
      .join(" × ");
    return make("option", { value }, `${number}. ${kernel}, grid ${shape}${fault ? " ✗" : ""}`);
  }),
);
$("launch").value = recording.launches.at(-1).fault
  ? recording.launches.length - 1
  : (wrong?.launch ?? 0);
$("launch").onchange = pickLaunch;
$("program").oninput = () => choose({ program: +$("program").value });
$("step").oninput = () => choose({ step: steps[$("step").value] ?? ALL });
$("everything").onclick = () => choose({ program: ALL, line: null, step: ALL });
$("to-fault").onclick = showFault;
onresize = () => (fitFigures(), figures.forEach((figure) => figure.draw()));
$("notice").textContent = "Drawing…";
pickLaunch();
