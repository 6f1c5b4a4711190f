import { EVENT_ID, getScalarValue, parseEvents } from 'js-yaml';

interface Open {
  path: string;
  isMap: boolean;
  /** How many nodes it holds so far. A map's keys and values take turns. */
  count: number;
  key?: string;
}

/** The offset of each key and each item of a list, by a path such as `queues.mail.rate`. */
function offsetsIn(text: string, readKey: (key: string) => string): Map<string, number> {
  const offsets = new Map<string, number>();
  const open: Open[] = [];
  for (const event of parseEvents(text, {})) {
    if (event.type === EVENT_ID.DOCUMENT) continue;
    if (event.type === EVENT_ID.POP) {
      open.pop();
      continue;
    }
    const parent = open.at(-1);
    const index = parent ? parent.count++ : 0;
    const isKey = parent?.isMap && index % 2 === 0;
    if (isKey) parent.key = event.type === EVENT_ID.SCALAR ? readKey(getScalarValue(text, event)) : '';
    const path = parent ? `${parent.path}${parent.isMap ? parent.key : index}` : '';
    const offset =
      event.type === EVENT_ID.SCALAR
        ? event.valueStart
        : event.type === EVENT_ID.ALIAS
          ? event.anchorStart
          : event.start;
    if ((isKey || !parent?.isMap) && offset >= 0) offsets.set(path, offset);
    if (event.type === EVENT_ID.MAPPING || event.type === EVENT_ID.SEQUENCE)
      open.push({ path: parent ? `${path}.` : '', isMap: event.type === EVENT_ID.MAPPING, count: 0 });
  }
  return offsets;
}

/** Gives a function that finds the line of a path in a YAML text, or else that of the nearest thing that holds it. */
export function lineFinder(text: string, readKey: (key: string) => string): (path: string) => number | undefined {
  const offsets = offsetsIn(text, readKey);
  const lineEnds = [...text.matchAll(/\r\n?|\n/g)].map(({ index }) => index);
  return (path) => {
    const parts = path.split('.');
    while (parts.length > 0 && !offsets.has(parts.join('.'))) parts.pop();
    // A section does not tell where a key is that it lacks.
    if (parts.length === 0 || (parts.length === 1 && parts[0] !== path)) return undefined;
    const offset = offsets.get(parts.join('.'))!;
    return lineEnds.findLastIndex((end) => end < offset) + 2;
  };
}
