import { ID_PREFIX, type Kind } from '../delivery/model.ts';

/** The kinds that are shown in the shape of a request, and are sent again as a copy. A job is retried in place. */
export const REPLAYABLE_KINDS = ['request', 'callback', 'message', 'message_callback'] as const satisfies Kind[];

export const ALL_KINDS = Object.keys(ID_PREFIX) as [Kind, ...Kind[]];

export const kindOfId = (id: string, among: readonly Kind[] = ALL_KINDS) =>
  among.find((kind) => id.startsWith(`${ID_PREFIX[kind]}_`));

/** The kind's name in error messages. */
export const nounOf = (kind: Kind) => kind.replace('_', ' ');
