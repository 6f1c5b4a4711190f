/** The document with each named model written out where it is used. */
export function inlined(document) {
  const resolve = (node) => {
    if (Array.isArray(node)) return node.map(resolve);
    if (typeof node !== 'object' || node === null) return node;
    const { $ref, ...rest } = node;
    const name = $ref?.match(/^#\/components\/schemas\/(.+)/)?.[1];
    if (name) return resolve({ ...document.components.schemas[name], ...rest });
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, resolve(value)]));
  };
  return resolve(document);
}
