/**
 * When the element that has the focus is removed, the browser drops the reader at the top of the page. This gives the
 * focus to the button that opened the dialog, or to the nearest thing around it that is left. It never picks another
 * button, which a further press would set off.
 */
export function keepFocus(): void {
  let focused: Element | undefined;
  let onPage: HTMLElement[] = [];

  addEventListener('focusin', (event) => {
    focused = event.target as Element;
    if (!focused.closest('dialog')) onPage = event.composedPath().filter((each) => each instanceof HTMLElement);
  });

  new MutationObserver(() => {
    if (focused?.isConnected !== false || document.activeElement !== document.body) return;
    const heir = document.querySelector<HTMLElement>('dialog[open]') ?? onPage.find((each) => each.isConnected);
    if (heir && heir.tabIndex < 0) heir.tabIndex = -1;
    heir?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
