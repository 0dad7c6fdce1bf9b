import { type RefCallback, useCallback } from "react";

const bottomThresholdPx = 48;

/** Scrolls a container to the bottom as its first child grows, unless the user scrolled up or toggled a section. */
export function useAutoScroll(): RefCallback<HTMLElement> {
  return useCallback((container: HTMLElement | null) => {
    if (!container?.firstElementChild) return;
    let autoScroll = true;
    let lastScrollTop = 0;
    const controller = new AbortController();
    const listen = (type: string, listener: (event: Event) => void) =>
      container.addEventListener(type, listener, { signal: controller.signal });
    listen("scroll", () => {
      const atEnd = container.scrollHeight - container.scrollTop - container.clientHeight < bottomThresholdPx;
      autoScroll = atEnd || (autoScroll && container.scrollTop >= lastScrollTop);
      lastScrollTop = container.scrollTop;
    });
    listen("click", ({ target }) => (autoScroll = !(target as Element).closest("summary")));
    const observer = new ResizeObserver(() => autoScroll && container.scrollTo({ top: container.scrollHeight }));
    observer.observe(container.firstElementChild);
    return () => {
      observer.disconnect();
      controller.abort();
    };
  }, []);
}
