import { useLocation } from 'preact-iso/router';
import { useRef, useState } from 'preact/hooks';

/**
 * Keeps a table's rows in their places while the reader points at one, so that a click lands on the row that was meant.
 * Their contents still change. A row that has left the list stays as `isGone`, and new rows wait.
 */
export function useStillRows<Row>(rows: Row[], keyOf: (row: Row) => string) {
  const { url } = useLocation();
  const [heldAt, setHeldAt] = useState<string>();
  const shown = useRef(rows);
  const latest = new Map(rows.map((row) => [keyOf(row), row]));
  shown.current = heldAt === url ? shown.current.map((row) => latest.get(keyOf(row)) ?? row) : rows;
  const keys = new Set(shown.current.map(keyOf));
  const release = () => setHeldAt(undefined);

  return {
    rows: shown.current.map((row) => ({ row, isGone: !latest.has(keyOf(row)) })),
    hasNewRows: rows.some((row) => !keys.has(keyOf(row))),
    /** For the table's body. A pointer that merely rests where the table appears does not hold it. */
    handlers: {
      onPointerMove: () => setHeldAt(url),
      onPointerLeave: release,
      onFocusIn: ({ target }: FocusEvent) => (target as Element).matches('.row-link:focus-visible') && setHeldAt(url),
      onFocusOut: ({ currentTarget }: FocusEvent) => (currentTarget as Element).matches(':hover') || release(),
    },
  };
}
