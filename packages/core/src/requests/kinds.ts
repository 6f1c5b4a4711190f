import { ID_PREFIX, type Kind } from '../delivery/model.ts';
import { notFound } from '../errors.ts';

export const ALL_KINDS = Object.keys(ID_PREFIX) as [Kind, ...Kind[]];

export const kindOfId = (id: string, among: readonly Kind[] = ALL_KINDS) =>
  among.find((kind) => id.startsWith(`${ID_PREFIX[kind]}_`));

/** The kind of the delivery that a path names. */
export function kindOf(id: string): Kind {
  const kind = kindOfId(id);
  if (!kind) throw notFound('delivery');
  return kind;
}

/** The kind's name in error messages. */
export const nounOf = (kind: Kind) => kind.replace('_', ' ');
