// An alert in words, escaped for each place that shows it.
import type { AlertBody } from './alert.ts';
import type { AlertDefinition, AlertDefinitions, Quote, Subject } from './definition.ts';

/** An alert's text, with this escape applied to each value in it. */
export type Words = (escape: Quote) => string;

/** These keep the longest text under Discord's 2,000 characters. */
const MAX_VALUE_LENGTH = 160;
const NAMED_IN_SUMMARY = 3;

function oneShortLine(value: string): string {
  const line = value.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ');
  return line.length > MAX_VALUE_LENGTH ? `${line.slice(0, MAX_VALUE_LENGTH).replace(/\p{Cs}$/u, '')}…` : line;
}

export const endpointPhrase = (name: string, tenant: string | null, quote: Quote) =>
  `the endpoint ${quote(name)}${tenant === null ? '' : ` of ${quote(tenant)}`}`;

function nameOf(definition: AlertDefinition, subject: Subject, quote: Quote): string {
  if (subject.endpoint) {
    const { id, key, name, tenant, host } = subject.endpoint;
    return `${endpointPhrase(key ?? name ?? id, tenant, quote)} at ${quote(host)}`;
  }
  return definition.name?.(subject, quote) ?? quote(definition.origin?.(subject) ?? '');
}

function sentenceOf(definition: AlertDefinition, alert: AlertBody, quote: Quote): string {
  const { subjects, subject_count } = alert;
  if (!subjects) return definition.sentence(alert, nameOf(definition, alert, quote), quote).replace(/^the /, 'The ');
  const names = subjects.slice(0, NAMED_IN_SUMMARY).map((subject) => nameOf(definition, subject, quote));
  const others = subject_count! - names.length;
  return `${subject_count} ${definition.summary}: ${names.join(', ')}${others > 0 ? ` and ${others} more` : ''}`;
}

export const wordsOf =
  (definitions: AlertDefinitions, alert: AlertBody): Words =>
  (escape) => {
    // A destination's error is null if it is not known.
    const quote = (value: string | null) => escape(oneShortLine(value || 'unknown'));
    const sentence = sentenceOf(definitions[alert.type]!, alert, quote);
    return `Sendwell, project ${quote(alert.project_name ?? alert.project_id)}: ${sentence}.`;
  };

/** For the API, whose callers do their own escaping. */
export const unescapedText = (words: Words) => words((value) => value);

/** Slack reads mentions and links between angle brackets, and asks for exactly these three escapes. */
export const slackText = (words: Words) =>
  words((value) => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;'));

/**
 * Some tools find mentions and links before they read any markup, and have no escapes. Their signs become look-alikes,
 * or are split by a space of no width.
 */
const defuse = (value: string) =>
  value
    .replaceAll('<', '‹')
    .replaceAll('>', '›')
    .replaceAll('`', 'ˋ')
    .replace(/@|:(?=\/\/)/g, '$&\u200B');

export const plainText = (words: Words) => words(defuse);

/** No dialect of Markdown formats what is in a code span. Defusing may have made the value longer. */
export const markdownText = (words: Words) => words((value) => `\`${oneShortLine(defuse(value))}\``);
