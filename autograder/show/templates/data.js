// Read the packed arrays of a recording.

const product = (sizes) => sizes.reduce((a, b) => a * b, 1);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** The inverse of recording.pack. It inflates no more than `length` elements. */
async function unpack(packed, length) {
  if (!packed) return null;
  const type = { u1: Uint8Array, i4: Int32Array, f4: Float32Array, f8: Float64Array };
  const array = new type[packed.slice(0, 2)](length),
    bytes = new Uint8Array(array.buffer);
  const text = atob(packed.slice(3)),
    deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const reader = stream.getReader();
  for (let at = 0, part; !(part = await reader.read()).done; at += part.value.length) {
    bytes.set(part.value, at);
  }
  return array;
}

/** A launch's accesses. A program's next step begins when it comes to a site again. */
async function readAccesses(launch) {
  const table = await unpack(launch.accesses, 2 * launch.access_count);
  const cells = await unpack(launch.cells, launch.lane_count);
  const active = await unpack(launch.active, launch.lane_count);
  const places = new Int32Array(launch.lane_count),
    accesses = [],
    seen = new Set();
  for (let i = 1; i < cells.length; i++) cells[i] += cells[i - 1];
  for (let id = 0, start = 0, step = 0; id < launch.access_count; id++) {
    const program = table[2 * id],
      site = launch.sites[table[2 * id + 1]];
    const sameProgram = program === accesses.at(-1)?.program;
    if (!sameProgram || seen.has(site)) {
      step = sameProgram ? step + 1 : 0;
      seen.clear();
    }
    seen.add(site);
    const lanes = [start, (start += product(site.tile))];
    accesses.push({
      id,
      program,
      site,
      step,
      cells: cells.subarray(...lanes),
      active: active.subarray(...lanes),
      places: places.subarray(...lanes),
    });
  }
  return accesses;
}
