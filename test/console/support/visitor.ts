const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'" };
const decoded = (text) => text.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name]);
const wordsOf = (html) => decoded(html.replace(/<[^>]*>/g, '')).replace(/\s+/g, ' ');

/** A page as a browser with no script gets it, for tests that need no drawing. */
export async function load(origin, link, init?) {
  const response = await fetch(new URL(link, origin), init);
  const html = await response.text();
  const main = html.slice(html.indexOf('<main'));
  return {
    status: response.status,
    url: response.url,
    html,
    text: wordsOf(main),
    follow(name) {
      const links = [...main.matchAll(/<a[^>]*href="([^"]*)"[^>]*>(.*?)<\/a/gs)];
      const found = links.find(([, , words]) => wordsOf(words).includes(name));
      if (!found) throw new Error(`There is no link ${name} in: ${wordsOf(main)}`);
      return load(response.url, decoded(found[1]));
    },
    /** Posts the page's form, with its hidden fields. */
    send(typed = {}) {
      const hidden = [...main.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)];
      const body = new URLSearchParams({
        ...Object.fromEntries(hidden.map(([, name, value]) => [name, decoded(value)])),
        ...typed,
      });
      const action = decoded(/<form[^>]*action="([^"]*)"/.exec(main)?.[1] ?? '');
      return load(response.url, action, { method: 'POST', headers: { origin: new URL(origin).origin }, body });
    },
  };
}
