// The first press of a double click, tap or key press often changes what is there, so the second would act on
// something that nobody chose.
const REPEAT_MS = 600;
const FINGER_PX = 40;

type Press = KeyboardEvent | PointerEvent;

const activates = (press: Press) => 'key' in press && ['Enter', ' '].includes(press.key);

/** A mouse is left out, because the system counts its clicks by the reader's own setting. */
function repeats(first: Press, second: Press): boolean {
  if (second.timeStamp - first.timeStamp > REPEAT_MS) return false;
  if ('key' in first || 'key' in second) return activates(first) && activates(second);
  return second.pointerType !== 'mouse' && Math.hypot(second.x - first.x, second.y - first.y) < FINGER_PX;
}

function ignore(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}

/** Ignores the second of two presses if either is on a button, and an Enter key that is held. */
export function ignoreRepeatedPresses(): void {
  let latest: Press | undefined;
  let isRepeat = false;
  let wasOnButton = false;

  function begin(press: Press): void {
    if ('key' in press && press.repeat) {
      if (press.key === 'Enter' && !(press.target instanceof HTMLTextAreaElement)) ignore(press);
      return;
    }
    isRepeat = latest !== undefined && repeats(latest, press);
    latest = press;
  }

  function act(event: MouseEvent): void {
    const isOnButton = (event.target as Element).closest('button') !== null;
    if ((isRepeat || event.detail > 1) && (wasOnButton || isOnButton)) ignore(event);
    else if (event.type === 'click') wasOnButton = isOnButton;
    // A screen reader clicks with no press before it.
    if (event.type === 'click') isRepeat = false;
  }

  addEventListener('keydown', begin, true);
  addEventListener('pointerdown', begin, true);
  // A space that was typed is no press.
  addEventListener('input', () => (latest = undefined), true);
  // A list opens, and a field takes the focus, before the click.
  addEventListener('mousedown', act, true);
  addEventListener('click', act, true);
}
