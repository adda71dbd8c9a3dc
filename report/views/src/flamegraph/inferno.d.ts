// What page.js and strip.js use of inferno's script.

declare let searching: number;
declare let inverted: boolean;
declare let matchedtxt: SVGTextElement;
declare let details: Text;
declare let search: (term: string) => void;
declare let g_to_func: (frame: Element) => string;
declare let known_font_width: number;
declare let update_text_for_elements: (frames: ArrayLike<Element>) => void;
declare function g_to_text(frame: Element): string;

// And of the page's.
declare const labelForms: typeof import("../html/script/labels.js").labelForms;
