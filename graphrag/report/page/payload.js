// The data in the file, as page_packing.py wrote it.

const ARRAY_TYPES = { int8: Int8Array, int16: Int16Array, int32: Int32Array, float32: Float32Array };

async function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** `planes` has the first byte of every item, then the second of every item, and so on. */
function interleave(planes, ArrayType) {
  const width = ArrayType.BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let at = 0; at < count; at++) bytes[at * width + plane] = planes[plane * count + at];
  }
  return new ArrayType(bytes.buffer);
}

async function unpack({ dataset: { name, type }, textContent }) {
  const bytes = await inflate(textContent);
  return [name, type === "json" ? JSON.parse(new TextDecoder().decode(bytes)) : interleave(bytes, ARRAY_TYPES[type])];
}

export const data = Object.fromEntries(await Promise.all([...document.querySelectorAll("script[data-name]")].map(unpack)));
