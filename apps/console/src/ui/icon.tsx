const RING = 'M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0';

const PATHS = {
  pulse: 'M1.5 8.5h3L6.5 3l3 10 2-4.5h3',
  folder: 'M2 3.5h4l1.5 2H14v7.5H2z',
  send: 'M14 2 2 6.5l5 2.5 2.5 5zM14 2 7 9',
  plug: 'M6 1.5v3M10 1.5v3M4 4.5h8V7a4 4 0 0 1-8 0zM8 11v3.5',
  bolt: 'M9 1.5 3.5 9H8l-1 5.5L12.5 7H8z',
  inbox: 'M8 1.5v7M5 5.5l3 3 3-3M2 9v4.5h12V9',
  clock: `${RING}M8 4.5V8l2.5 1.5`,
  tree: 'M2 2h5v3H2zM9 6.5h5v3H9zM9 11.5h5v3H9zM4.5 5v8H9M4.5 8H9',
  layers: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
  globe: `${RING}M2 8h12M8 2c3 3 3 9 0 12M8 2C5 5 5 11 8 14`,
  list: 'M2.5 4h.1M2.5 8h.1M2.5 12h.1M5.5 4h8M5.5 8h8M5.5 12h8',
  bell: 'M2.5 11.5h11L12 9V6.5a4 4 0 0 0-8 0V9zM6.5 14h3',
  search: 'M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0M10.5 10.5 14 14',
  external: 'M7 3H3v10h10V9M10 2.5h3.5V6M13.5 2.5 8 8',
  keyboard: 'M1.5 4h13v8h-13zM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1',
  contrast: `${RING}M8 2v12M8 5h5M8 8h6M8 11h5`,
  exit: 'M7 2.5H3v11h4M10.5 5l3 3-3 3M13.5 8H6.5',
  sliders: 'M2 4.5h7M12 4.5h2M2 11.5h2M7 11.5h7M10.5 3v3M5.5 10v3',
  book: 'M3 2.5h10v11H3zM5.5 5.5h5M5.5 8h5M5.5 10.5h3',
  steps: 'M1.5 13H6V8h4V3h4.5M12.5 1l2 2-2 2',
  close: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
};

export type IconName = keyof typeof PATHS;

export const Icon = ({ name }: { name: IconName }) => (
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
    <path d={PATHS[name]} />
  </svg>
);
