import { notFound } from '@sendwell/core/errors';

export function found<Row>(schedule: Row | null | undefined): Row {
  if (!schedule) throw notFound('schedule');
  return schedule;
}
