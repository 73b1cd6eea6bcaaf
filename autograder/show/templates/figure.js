// One tensor on the page: its caption, its zoomable grid, its key, and the details of a cell.

class Figure {
  /** `values` has the arrays before, after and expected, or null for each. */
  constructor(launch, grid, values) {
    Object.assign(this, { launch, grid, cursor: -1, zoom: 1 }, values);
    const { view } = grid,
      button = (text, title, onclick) => make("button", { title, ariaLabel: title, onclick }, text);
    this.canvas = make("canvas");
    this.sheet = make("div", {}, this.canvas);
    const ariaLabel = `The cells of ${view.name}. Arrow keys move; plus and minus zoom.`;
    this.window = make(
      "div",
      { className: "window", tabIndex: 0, role: "application", ariaLabel },
      this.sheet,
    );
    this.key = make("div", { className: "key" });
    this.details = make("div", { className: "details", ariaLive: "polite" });
    const caption = make(
      "figcaption",
      {},
      heading(view, grid.accesses),
      button("−", "Zoom out", () => this.zoomBy(1 / 2)),
      button("+", "Zoom in", () => this.zoomBy(2)),
      button("Fit", "Fit the whole tensor", () => this.zoomBy(0)),
    );
    this.element = make("figure", {}, caption, this.window, this.key, this.details);
    this.listen();
  }

  listen() {
    const tip = document.getElementById("tip");
    this.window.onscroll = () => this.draw();
    this.window.onkeydown = (event) => this.onKey(event);
    this.canvas.onclick = (event) => this.moveTo(this.placeAt(event));
    this.canvas.ondblclick = () => this.zoomBy(4);
    this.canvas.onmouseleave = () => (tip.hidden = true);
    this.canvas.onmousemove = (event) => {
      tip.replaceChildren(...describe(this, this.placeAt(event)));
      tip.hidden = !tip.firstChild;
      tip.style.left = `${clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20)}px`;
      const fits = event.clientY + 18 + tip.offsetHeight < innerHeight;
      tip.style.top = `${event.clientY + (fits ? 18 : -10 - tip.offsetHeight)}px`;
    };
  }

  onKey(event) {
    const { width, height, flags } = this.grid;
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[
      event.key
    ];
    const factor = { "+": 2, "=": 2, "-": 1 / 2 }[event.key],
      far = event.shiftKey ? 16 : 1;
    if (event.ctrlKey || event.metaKey || !(move || factor)) return;
    event.preventDefault();
    if (factor) return this.zoomBy(factor);
    if (this.cursor < 0) return this.moveTo(flags.findIndex((each) => each & CELL));
    const x = clamp((this.cursor % width) + far * move[0], 0, width - 1);
    this.moveTo(clamp(Math.floor(this.cursor / width) + far * move[1], 0, height - 1) * width + x);
  }

  placeAt({ offsetX, offsetY }) {
    const x = Math.floor((offsetX - LEFT + this.window.scrollLeft) / this.cell.x);
    const y = Math.floor((offsetY - TOP + this.window.scrollTop) / this.cell.y);
    const inside = offsetX >= LEFT && offsetY >= TOP && x < this.grid.width && y < this.grid.height;
    return inside ? y * this.grid.width + x : -1;
  }

  /** The largest square cell with which the whole grid takes half of the page's width. */
  square(room) {
    return Math.min(
      (this.half(room) - LEFT - 4) / this.grid.width,
      270 / this.grid.height,
      this.grid.wraps ? 16 : 24,
    );
  }

  half(room) {
    return room > 640 ? Math.floor(room / 2) - 12 : room;
  }

  /** Cells are square unless they have room for values, or the grid would be a mere line. */
  fit(room, side) {
    const { width, height } = this.grid,
      across = room - LEFT - 4;
    this.room = room;
    this.base = {
      x: Math.max(side, Math.min(24, 100 / width)),
      y: Math.max(side, Math.min(16, 64 / height)),
    };
    if (width > 4 * height && side < 4) this.base.x = Math.min(this.base.y, across / width);
    if (width * ROOMY.x <= across && height <= (this.grid.wraps ? 4 : 9)) this.base = { ...ROOMY };
    this.resize();
  }

  resize() {
    const { width, height } = this.grid,
      size = (axis) => Math.min(this.base[axis] * this.zoom, 1.5 * ROOMY[axis]);
    this.cell = { x: size("x"), y: size("y") };
    const whole = [LEFT + width * this.cell.x + 3, TOP + height * this.cell.y + 3].map(Math.floor);
    this.box = [Math.min(whole[0], this.room - (whole[1] > 440 ? 18 : 0)), Math.min(whole[1], 440)];
    const pixels = ([wide, high]) => ({ width: `${wide}px`, height: `${high}px` });
    Object.assign(this.sheet.style, pixels(whole));
    Object.assign(this.canvas.style, pixels(this.box));
    this.window.style.maxHeight = `${this.box[1] + (whole[0] > this.box[0] ? 16 : 0)}px`;
    this.element.style.width = `${Math.max(this.box[0] + (whole[1] > 440 ? 18 : 0), this.half(this.room))}px`;
  }

  /** About the chosen cell, or else the corner in view. */
  zoomBy(factor) {
    const corner = [this.window.scrollLeft / this.cell.x, this.window.scrollTop / this.cell.y];
    const most = Math.max(ROOMY.x / this.base.x, ROOMY.y / this.base.y) * 1.01;
    this.zoom = clamp(this.zoom * factor, 1, most);
    this.resize();
    this.window.scrollTo(corner[0] * this.cell.x, corner[1] * this.cell.y);
    this.moveTo(this.cursor, true);
  }

  moveTo(place, centre = false) {
    this.cursor = place;
    this.details.replaceChildren(...describe(this, place));
    const x = (place % this.grid.width) * this.cell.x,
      y = Math.floor(place / this.grid.width) * this.cell.y;
    const wide = this.box[0] - LEFT - this.cell.x,
      high = this.box[1] - TOP - this.cell.y;
    const { scrollLeft, scrollTop } = this.window;
    if (place >= 0 && centre) this.window.scrollTo(x - wide / 2, y - high / 2);
    else if (place >= 0)
      this.window.scrollTo(clamp(scrollLeft, x - wide, x), clamp(scrollTop, y - high, y));
    this.draw();
  }

  select(chosen) {
    const { grid, launch } = this;
    grid.select(chosen);
    this.mostlyWrong = grid.total(WRONG) > grid.size / 5;
    const entries = [
      [OUTSIDE, "outside the tensor"],
      [WRONG, "wrong"],
      [
        NEVER,
        launch.cut_short
          ? "not touched while recording"
          : launch.fault
            ? "not touched before the fault"
            : "never touched",
      ],
      [TOUCHED, "touched by one program"],
      [SHARED, "touched by several programs"],
      [MASKED, "masked off"],
      [OTHER, "touched outside this selection"],
    ].filter(([flag]) => grid.total(flag));
    this.key.replaceChildren(
      ...entries.map(([flag, words]) => {
        const swatch = make("canvas"),
          onclick = () => this.moveToFirst(flag);
        paintSwatch(swatch, this, flag);
        return make(
          "button",
          { title: "Go to the first", onclick },
          swatch,
          `${number(grid.total(flag))} ${words}`,
        );
      }),
    );
    const { active, masked } = grid.far,
      note = (tag, text) => this.key.append(make(tag, {}, text));
    if (active)
      note("b", `${number(active)} active lanes fall outside the tensor, beyond this picture`);
    if (masked) note("span", `${number(masked)} masked lanes lie beyond this picture`);
    this.moveTo(this.cursor);
  }

  moveToFirst(flag) {
    this.moveTo(
      this.grid.flags.findIndex((each) => each & flag),
      true,
    );
  }

  draw() {
    const [width, height] = this.box,
      scale = devicePixelRatio;
    const pen = Object.assign(this.canvas, {
      width: width * scale,
      height: height * scale,
    }).getContext("2d");
    pen.scale(scale, scale);
    paint(pen, this, {
      ...this.cell,
      width,
      height,
      left: this.window.scrollLeft,
      top: this.window.scrollTop,
    });
  }
}
