// Where each lane lies in a tensor's grid, and who touches each place. Nothing here draws.

// The flags of a place. The first four are about the selected accesses, and OTHER about the rest.
const TOUCHED = 1,
  SHARED = 2,
  MASKED = 4,
  OUTSIDE = 8;
const OTHER = 16,
  NEVER = 32,
  WRONG = 64,
  CELL = 128;

/**
 * The last two axes are rows and columns, and any others number the slices. A vector wraps into
 * rows. Each slice has a margin for the lanes beyond its edge. A place is y * width + x.
 */
class Grid {
  constructor(view, accesses, wrong) {
    Object.assign(this, { view, accesses, size: product(view.shape) });
    let axes = view.shape.map((size, i) => ({ size, stride: view.strides[i] }));
    axes = axes.filter((axis) => axis.size !== 1);
    this.span = axes.reduce((sum, axis) => sum + (axis.size - 1) * axis.stride, 0);
    if ((this.wraps = axes.length < 2 || !this.size)) {
      const stride = axes[0]?.stride ?? 1;
      const size = Math.max(16, 2 ** Math.ceil(Math.log2(this.size) / 2));
      axes = [
        { size: Math.ceil(this.size / size), stride: size * stride },
        { size, stride },
      ];
    }
    [this.down, this.along] = axes.slice(-2);
    this.slices = 1;
    for (const axis of axes.slice(0, -2).reverse()) {
      axis.slices = this.slices;
      this.slices *= axis.size;
    }
    this.byStride = axes.filter((axis) => axis.stride).sort((a, b) => b.stride - a.stride);
    this.fitMargins();
    this.placeCells(wrong);
    this.placeLanes();
  }

  /** The slice, row and column of an address, into `at`. They are NaN if no index leads there. */
  locate(cell, at, i) {
    let rest = cell - this.view.offset;
    const within = rest >= 0 && rest <= this.span,
      last = this.byStride.at(-1);
    at[i] = at[i + 1] = at[i + 2] = 0;
    for (const axis of this.byStride) {
      let index = Math.floor(rest / axis.stride);
      if (within && axis !== last) index = Math.min(index, axis.size - 1);
      rest -= index * axis.stride;
      this.move(at, i, axis, index);
    }
    if (rest) at[i] = at[i + 1] = at[i + 2] = NaN;
  }

  /**
   * An active lane goes where its address is. A masked one is placed from the tile's first active
   * lane, so that it hangs over the edge and does not wrap into another row.
   */
  locateLanes({ cells, active, site: { tile } }) {
    const at = new Float64Array(3 * cells.length),
      anchor = Math.max(0, active.indexOf(1));
    const sides = tile.flatMap((size, i) => {
      const lanes = product(tile.slice(i + 1)),
        distance = cells[lanes] - cells[0];
      const axis = size > 1 && this.byStride.find(({ stride }) => distance % stride === 0);
      return axis ? [{ axis, distance, index: (lane) => Math.floor(lane / lanes) % size }] : [];
    });
    this.locate(cells[anchor], at, 3 * anchor);
    for (let lane = 0; lane < cells.length; lane++) {
      if (!active[lane] && !this.wraps) {
        let cell = cells[anchor];
        at.copyWithin(3 * lane, 3 * anchor, 3 * anchor + 3);
        for (const { axis, distance, index } of sides) {
          const moved = (index(lane) - index(anchor)) * distance;
          this.move(at, 3 * lane, axis, moved / axis.stride);
          cell += moved;
        }
        if (cell === cells[lane]) continue;
      }
      this.locate(cells[lane], at, 3 * lane);
    }
    return at;
  }

  move(at, i, axis, steps) {
    if (axis.slices) at[i] += steps * axis.slices;
    else at[axis === this.down ? i + 1 : i + 2] += steps;
  }

  /** A margin takes in the lanes near the edge. Those further out are only counted. */
  fitMargins() {
    const sizes = [this.slices, this.down.size, this.along.size];
    const low = [0, 0, 0],
      high = sizes.map((size) => size - 1);
    const least = this.wraps ? 4 : this.slices * this.down.size < 1e4 ? 8 : 0;
    const reach = [
      this.slices > 1 ? 1 : 0,
      clamp(sizes[1], least, 256),
      clamp(sizes[2], least, 256),
    ];
    for (const access of this.accesses) {
      const at = this.locateLanes(access);
      for (let i = 0; i < at.length; i++) {
        const axis = i % 3;
        if (at[i] < low[axis] && at[i] >= -reach[axis]) low[axis] = at[i];
        if (at[i] > high[axis] && at[i] < sizes[axis] + reach[axis]) high[axis] = at[i];
      }
    }
    const [count, rows, columns] = high.map((each, i) => Math.max(1, each - low[i] + 1));
    const gap = count > 1 ? Math.ceil(Math.max(rows, columns) / 8) : 0;
    const across = clamp(
      Math.round(Math.sqrt((1.5 * count * (rows + gap)) / (columns + gap))),
      1,
      count,
    );
    Object.assign(this, {
      low,
      high,
      count,
      gap,
      across,
      pitchX: columns + gap,
      pitchY: rows + gap,
    });
    this.width = across * this.pitchX - gap;
    this.height = Math.ceil(count / across) * this.pitchY;
  }

  place(slice, row, column) {
    const { low, high } = this,
      n = slice - low[0];
    const near = n >= 0 && slice <= high[0] && row >= low[1] && row <= high[1];
    if (!(near && column >= low[2] && column <= high[2])) return -1;
    const y = Math.floor(n / this.across) * this.pitchY + this.gap + row - low[1];
    return y * this.width + (n % this.across) * this.pitchX + column - low[2];
  }

  /** `home` joins the places of elements that are one cell of memory, as in an expanded tensor. */
  placeCells(wrong) {
    const length = this.width * this.height,
      rows = this.down.size,
      columns = this.along.size;
    this.element = new Int32Array(length).fill(-1);
    this.home = new Int32Array(length).map((_, place) => place);
    this.fixed = new Uint8Array(length);
    const at = [0, 0, 0],
      repeats = this.span + 1 < this.size || this.view.strides.includes(0);
    for (let i = 0; i < this.size; i++) {
      const row = Math.floor(i / columns),
        place = this.place(Math.floor(row / rows), row % rows, i % columns);
      this.element[place] = i;
      this.fixed[place] = CELL | (wrong?.[i] ? WRONG : 0);
      if (!repeats) continue;
      this.locate(this.address(i), at, 0);
      if (this.place(...at) >= 0) this.home[place] = this.place(...at);
    }
  }

  placeLanes() {
    this.anyone = new Uint8Array(this.home.length);
    for (const access of this.accesses) {
      const at = this.locateLanes(access);
      for (let lane = 0; lane < access.places.length; lane++) {
        const place = this.place(at[3 * lane], at[3 * lane + 1], at[3 * lane + 2]);
        access.places[lane] = place < 0 ? -1 : this.home[place];
        if (place >= 0 && access.active[lane]) this.anyone[this.home[place]] = 1;
      }
    }
  }

  index(element) {
    const { shape } = this.view;
    return shape.map((size, axis) => Math.floor(element / product(shape.slice(axis + 1))) % size);
  }

  address(element) {
    const { shape, strides } = this.view;
    let address = this.view.offset;
    for (let axis = shape.length - 1; axis >= 0; element = Math.floor(element / shape[axis--])) {
      address += (element % shape[axis]) * strides[axis];
    }
    return address;
  }

  /** Work out each place's flags, and its programs, from the accesses that are `chosen`. */
  select(chosen) {
    const { home, fixed, anyone } = this,
      ints = () => new Int32Array(home.length);
    const [first, last, programs, group] = [ints(), ints(), ints(), ints()];
    const touches = new Uint8Array(home.length),
      far = { active: 0, masked: 0 };
    for (const { id, program, places, active } of this.accesses.filter(chosen)) {
      for (let lane = 0; lane < places.length; lane++) {
        const place = places[lane];
        if (place < 0) far[active[lane] ? "active" : "masked"]++;
        else if (!active[lane]) {
          if (!touches[place])
            ((touches[place] = MASKED), (first[place] = id), (last[place] = program));
        } else if (!programs[place] || last[place] !== program) {
          if (!programs[place]++) first[place] = id;
          last[place] = program;
          group[place] = Math.imul(group[place], 1000003) + program + 1; // a hash of its programs
          touches[place] = !fixed[place] ? OUTSIDE : programs[place] > 1 ? SHARED : TOUCHED;
        }
      }
    }
    const never = this.view.pointer ? NEVER : 0,
      flags = fixed.slice();
    const counts = new Int32Array(2 * CELL);
    for (let place = 0; place < flags.length; place++) {
      const touch = touches[home[place]];
      if (fixed[place]) flags[place] |= !anyone[home[place]] ? never : touch ? 0 : OTHER;
      flags[place] |= touch;
      counts[flags[place]]++;
    }
    Object.assign(this, { flags, first, last, programs, group, far });
    this.total = (flag) => counts.reduce((sum, count, each) => sum + (each & flag ? count : 0), 0);
  }
}
