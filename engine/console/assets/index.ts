// Assets are in the code, so that they survive bundling and nothing is fetched from elsewhere.
import { hash } from 'node:crypto';
import { link } from '../links';
import script from './script';
import style from './style';

const icon = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="3" fill="#1d56b8"/><path d="M3 12h3.5V8.5H10V5h3" fill="none" stroke="#fff" stroke-width="2"/></svg>`;

/** Its link changes with its text, so a browser may keep it for good. */
const asset = (view: 'style' | 'script' | 'icon', type: string, body: string) => ({
  view,
  type: `${type}; charset=utf-8`,
  body,
  href: link(view, { v: hash('sha256', body).slice(0, 10) }),
});

export const ASSETS = {
  style: asset('style', 'text/css', style),
  script: asset('script', 'text/javascript', script),
  icon: asset('icon', 'image/svg+xml', icon),
};
