import type { ReportProblem } from '../problems.ts';
import { REDACTED } from './excerpt.ts';
import { findHeader } from './headers.ts';

/** A name that is no URL, such as an endpoint's, is an origin of its own. */
const originOf = (address: string) => URL.parse(address)?.origin ?? address;

export const isSameOrigin = (a: string, b: string) => originOf(a) === originOf(b);

const NEW_ORIGIN = 'The URL has a new origin, so what is stored is not kept';

/** A change can keep stored credentials without seeing them, so they must never follow it to another origin. */
export class StoredCredentials {
  readonly #isMoved: boolean;
  readonly #report: ReportProblem;

  /** The addresses before and after the change. Something new has none before, and a faulty change none after. */
  constructor(from: string | undefined, to: string | undefined, report: ReportProblem) {
    this.#isMoved = from !== undefined && to !== undefined && !isSameOrigin(from, to);
    this.#report = report;
  }

  /** The given value, or the stored one in place of `[REDACTED]`. */
  restore(field: string, given: string, stored: string | undefined): string {
    if (given !== REDACTED) return given;
    if (stored === undefined) this.#report(field, `There is no stored value for ${REDACTED} to keep`);
    else if (this.#isMoved) this.#report(field, `${NEW_ORIGIN}: give it again`);
    return stored ?? '';
  }

  restoreHeaders(field: string, given: Record<string, string>, stored: Record<string, string> = {}) {
    return Object.fromEntries(
      Object.entries(given).map(([name, value]) => [
        name,
        this.restore(`${field}.${name}`, value, findHeader(stored, name.toLowerCase())?.[1]),
      ]),
    );
  }

  /** Call it for a field that the change leaves out, and so keeps. */
  keep(field: string, stored: object | undefined): void {
    if (this.#isMoved && Object.keys(stored ?? {}).length > 0)
      this.#report(field, `${NEW_ORIGIN}: give it again, or clear it with null`);
  }
}
