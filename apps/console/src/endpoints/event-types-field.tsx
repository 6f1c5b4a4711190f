import { useRef, useState } from 'preact/hooks';
import type { Page } from '../app/api.ts';
import { useApp } from '../app/context.ts';
import { useRead } from '../app/use-read.ts';
import { Field } from '../ui/fields.tsx';

const listOf = (text: string) => text.split(/[\s,]+/).filter(Boolean);

function warningFor(chosen: string[], known: string[]): string | undefined {
  if (chosen.length === 0) return 'With none chosen, this endpoint gets no events.';
  const isKnown = (pattern: string) =>
    known.some((name) => (pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : name === pattern));
  const unknown = known.length > 0 ? chosen.filter((pattern) => !isKnown(pattern)) : [];
  return unknown.length > 0 ? `Not in the list: ${unknown.join(', ')}. Check the spelling.` : undefined;
}

/** The boxes fill in the text, which can also hold groups and types that nobody has described. */
export function EventTypesField({ initial = [] }: { initial?: string[] }) {
  const path = useApp().scoped('/event-types', { limit: 200 });
  const { data } = useRead<Page<{ name: string; description: string | null }>>(path, { everyMs: 0 });
  const types = data?.items ?? [];
  const [chosen, setChosen] = useState(initial);
  const part = useRef<HTMLDivElement>(null);
  const input = () => part.current!.querySelector<HTMLInputElement>('[name=event_types]')!;

  function toggle(name: string): void {
    input().value = (chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name]).join(', ');
  }

  // Only a whole list can tell that a name is not in it.
  const warning = warningFor(chosen, data?.next_cursor ? [] : types.map(({ name }) => name));
  return (
    <div ref={part} class="options" onInput={() => setChosen(listOf(input().value))}>
      <Field
        name="event_types"
        label="Event types"
        initial={initial.join(', ')}
        format="list"
        hint="Tick them below, or type them. End a name with .* for a group."
      />
      <div class="options picker">
        {[{ name: '*', description: 'All events, also of types that come later' }, ...types].map(
          ({ name, description }) => (
            <label key={name} class="check">
              <input type="checkbox" checked={chosen.includes(name)} onInput={() => toggle(name)} />
              <span>{name}</span>
              {description && <small>{description}</small>}
            </label>
          ),
        )}
      </div>
      <small class="warn" role="status">
        {warning}
      </small>
    </div>
  );
}
