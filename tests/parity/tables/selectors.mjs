// Hints, selectors and aria snapshots on edge-case pages.

import { buildScript, buildShadowRoot, byRole, byText, toHints } from "../case.mjs";
import { ROLE_HINTS } from "../roles.mjs";

const splitLines = (list) => list.trim().split(/\s*\n\s*/);
const buildRoleCase = (name, html, ...extraHints) => ({ name, html, hints: [...ROLE_HINTS, ...toHints(...extraHints)] });

const SHOP_HTML = `<title>Tea</title><main id=main><h1>Tea <small>shop</small></h1>
  <ul class=list><li class="item a" data-testid=one>Green tea <button>Buy</button><li class=item data-test=two>Black  tea <button hidden>Buy</button>
  <li class="item b" id="1x"><a href="/x?a=>>b" title="it's">It's &gt;&gt; here</a></ul>
  <x-card class=card>${buildShadowRoot(`<p class=in>Shadow tea <slot></slot></p><x-b>${buildShadowRoot("<button>Deep</button>")}</x-b>`)}<i>Light</i></x-card>
  <p class="sm:wide">Total<!-- -->: <b>$5</b></p><input type=submit value="Order tea"><input id=q placeholder=Find aria-label=Query disabled>
  <label>Milk <input type=checkbox checked></label><button aria-pressed=true aria-expanded=false title=Tip>Bold</button></main><script>"tea"</script>`;

export default [
  {
    name: "CSS",
    html: SHOP_HTML,
    hints: toHints(splitLines(String.raw`
      button
      main button
      x-card > p
      x-card p > slot
      .card .in, h1, i
      :is(button, i)
      li + li
      li ~ .b
      LI.item.a
      #\31 x
      .sm\:wide
      [href="/x?a=>>b"]
      [title="IT'S" i]
      li:nth-child(2n + 1)
      li:nth-child(odd of .item)
      li:not(.a):not(:has(a))
      li:has(> button:visible)
      li:has(+ .b)
      li:has(+ li + li)
      li:has(+ li > a)
      h1:has(+ ul li ~ .b)
      ul:has(+ x-card button)
      h1:has(+ ul ~ p)
      li:has(~ li)
      .a ~ li
      main:has(x-b button)
      :where(h1, p) :is(small, b)
      button:visible
      input:checked, :disabled
      li:has-text("black TEA")
      :has-text('shadow')
      :text("tea")
      :text-is("Total:")
      :text-is("Tea")
      :text-matches("^b\\w+$", "i")
      :nth-match(button, 3)
      :nth-match(li, a, 4)
      :light(button)
      css:light=main p
      css=ul>li
      :scope > body
      button:right-of(label)
      :below(h1)
      li:above(.card, 40)
      input:left-of(label)
      :near(b, 9)
      li /* note */ a
      li:has-text("a\"b")
      li::before
      li:hover(
      li >
      li,
      .
      :nonsense
      [a=1]
      :nth-match(li)
      li:visible(a)
      nothing=1`)),
  },
  {
    name: "chains and other engines",
    html: SHOP_HTML,
    hints: toHints(splitLines(String.raw`
      text=tea
      text=Black tea
      text = buy
      text="Buy"
      text="buy"
      'Green tea'
      "Total:"
      text=/^\s*green/i
      text=/(/
      text=It's >> nth=0
      text="It's >> here"
      text=order
      li >> button
      li >> text=tea
      li >> nth=1
      li >> nth=-1
      li >> nth=-2
      li >> nth=7
      button >> visible=true
      button >> visible=false
      ul >> > li >> :scope.a
      li >> + li
      ul >> ul li
      x-card >> button
      *css=li >> text=Buy
      //li[2]
      (//button)[1]
      xpath=//a/@href
      ul >> //button
      b >> ..
      li >> xpath=following-sibling::li
      xpath=//[
      id=q
      data-testid=one
      data-test=two
      role=button
      role=button[name="Buy"]
      role=button[name="buy"]
      role=button[name="buy" i][include-hidden]
      role=button[name*="o"]
      role=button[name=/^B/]
      role=button[name=Bold]
      role=button[pressed][expanded=false]
      role=button[description="Tip"]
      role=checkbox[checked=false]
      role=textbox[disabled]
      role=heading[level=1]
      role=link[checked]
      role=button[colour=red]
      internal:role=button[name="bu"i]
      internal:text="green"i
      internal:text="Buy"s
      internal:label="milk"i
      internal:label="Query"s
      internal:attr=[placeholder="fin"i]
      internal:testid=[data-testid="one"s]
      li >> internal:has-text="black"i
      li >> internal:has-not-text=/Green/
      li >> internal:has="button"
      li >> internal:has-not="button"
      li >> internal:and=".b"
      li >> internal:or="h1"
      li >>`)),
  },
  {
    name: "text and role hints",
    html: `${SHOP_HTML}<p>soft&shy;ware&nbsp;&nbsp;kit</p><p>STRASSE Straße</p><p>"a" \\ b</p><p>split<b>word</b></p><button style="text-transform:uppercase">a&nbsp;b</button>`,
    hints: toHints(
      ["tea", " BLACK\ntea ", "Total: $5", "order", "light", "tea light", "software kit", "straße", '"a" \\', "splitword", "/tea/", "it's >>"].map(byText),
      [byRole("button", "BUY"), byRole("button", "a b"), byRole("BUTTON", "e"), byRole("heading", "tea shop"), byRole("link", ">>"), byRole("textbox", "find"), byRole("nothing")],
    ),
  },
  buildRoleCase("landmarks and sections", `<header>H</header><nav aria-label=Main><header>h</header></nav><main><footer>f</footer><section>s</section><section aria-label=S>s</section>
    <form>f</form><form aria-labelledby=t><input name=children><input name=id></form><search>s</search><aside>a</aside><article><h2 id=t aria-level=5>T</h2></article></main><footer>F</footer>
    <hr><blockquote>q</blockquote><dl><dt>a<dd>b</dl><p><em>e</em> <strong>s</strong> <code>c</code> <mark>m</mark> <del>d</del><ins>i</ins><sub>1</sub><sup>2</sup><time>t</time><dfn>d</dfn></p>
    <menu><li>m</menu><math><mi>x</mi></math><address>a</address><iframe title=F srcdoc=x></iframe><div role="nonsense  Note">n</div><div role=generic>g</div><span role=generic>g</span>a<div role=generic></div>b`),
  buildRoleCase("labels", `<label for=a>One</label><label for=a hidden>Two <span hidden>x</span></label><input id=a placeholder=P title=T><input placeholder=P><input placeholder=P title=T><input type=date placeholder=P>
    <label>Send <input value=3> times <select><option>a<option selected>b</select> <input type=range aria-valuetext=loud><input type=checkbox></label>
    <span id=x>X <b hidden>h</b></span><span id=y hidden>Y <b>b</b></span><button id=s aria-labelledby="s x y x" aria-label=Self>c</button><button aria-labelledby=none>c</button>
    <label for=b>L</label><button id=b>c</button><input aria-labelledby=e title=T><i id=e></i><button aria-label=" ">c</button><button title=T></button>
    <input type=submit><input type=reset><input type=button title=T><input type=image alt=A><input type=image><input type=file><label>F <input type=file></label>
    <fieldset disabled><legend>G <input></legend><input></fieldset><figure><img alt=I><figcaption>C</figcaption></figure><label>O <output>5</output></label><meter value=.5 title=M></meter><label>P<progress></progress></label>
    <input list=l><datalist id=l><option>o</datalist><input type=search value=q><input type=number value=4 required><textarea placeholder="a: b">t\nu</textarea><input type=color><input type=hidden value=h>`),
  buildRoleCase("names from content", `<style>.i::before{content:"\\f101"}.b::after{content:"B" attr(data-x);display:block}.alt::before{content:url(data:,) / "Alt"}.c::before{content:counter(x) "."}.r{content:url(data:,) / "R"}</style>
    <a href=#><span class=i></span>Home<div>block</div>x<br>y</a><button class=b data-x=X>a</button><button class=alt>a</button><button class=c>a</button><button class=r>a</button>
    <a href="data:text/plain,long"><img alt=Logo><img alt=""><img title=T><svg><title>S</title></svg></a><a href=""><span aria-hidden=true>x</span><span title=T></span><span aria-label=L>x</span></a><a>no link</a>
    <h3><nav>skipped</nav><ul><li>kept</ul><span role=menu>m</span><span role=textbox>t</span><span role=listbox><i role=option aria-selected=true>o</i><i role=option>p</i></span></h3>
    <button aria-owns=own>a</button><p id=own>owned</p><svg><a href=# xlink:title=X><text y=20>t</text></a></svg><button>${"long ".repeat(200)}</button>`),
  buildRoleCase("what is hidden", `<button hidden>a</button><div aria-hidden=TRUE><button>b</button></div><div style="visibility:hidden">v<button style="visibility:visible">c</button></div>
    <button style="width:0;height:0;padding:0;border:0;overflow:hidden">d</button><button style="opacity:0">e</button><div inert><button>f</button></div><details><summary>S</summary>text<button>g</button></details>
    <details open><summary>O</summary>text</details><div style="content-visibility:hidden">cv<button>h</button></div><button style="display:contents">i</button><div style="display:contents"></div>
    <dialog>closed</dialog><dialog open>open</dialog><template><button>j</button></template><noscript>k</noscript><div popover>l</div><canvas><button>m</button></canvas><video>n</video>`),
  buildRoleCase("shadow trees", `<x-a>${buildShadowRoot(`<h2>T <slot name=t>fallback</slot></h2><button><slot></slot></button><slot name=u><a href=#>unused</a></slot><label for=i>In</label><input id=i>`)}<b slot=t>title</b>text<button slot=none>lost</button></x-a>
    <button><x-b>${buildShadowRoot("inner")}unslotted</x-b></button><x-c><template shadowrootmode=closed><button>closed</button></template></x-c><main><x-d>${buildShadowRoot("<header>h</header>")}</x-d></main>
    <label for=ce>Custom</label><x-field id=ce role=textbox>v</x-field>${buildScript(`customElements.define("x-field", class extends HTMLElement { static formAssociated = true })`)}`),
  buildRoleCase("tables and lists", `<table><caption>C</caption><thead><tr><th>A<th>B<tbody><tr><th>r<td>1 <input value=v><tr><th scope=col>c<td><tr><th>alone</table><table summary=S><tr><th>only</table>
    <table role=grid><tr aria-selected=true><td>g</table><table role=presentation><tr><td>p</table><ul role=none><li>n</ul><ul role=none tabindex=0><li aria-level=2>t</ul><h1 role=presentation aria-label=L>h</h1>
    <button role=none>b</button><button role=none disabled>d</button><img alt="" tabindex=-1><select multiple><optgroup label=G disabled><option label=L>x<option selected>y</select><select size=2><option>z</select>`),
  buildRoleCase("states", `<input type=checkbox id=m><input type=radio checked><div role=switch aria-checked=true>s</div><div role=checkbox aria-checked=MIXED>m</div><button aria-pressed=mixed aria-expanded=true>p</button>
    <div role=tablist aria-disabled=true><div role=tab aria-selected=true>a</div><div role=tab aria-disabled=false>b</div></div><input aria-invalid=spelling><input aria-invalid=yes aria-required=true><input aria-invalid=false>
    <div role=tree><div role=treeitem aria-level=3 aria-expanded=false>t</div></div><div role=heading>h</div><div role=textbox contenteditable>t<b>u</b><a href=#>l</a></div>${buildScript("m.indeterminate = true")}`),
  buildRoleCase("text that YAML would misread", ["- a", "a: b", "a:", "a #b", "#a", "[a]", "a]", "{a}", "a`", '"a"', "'a", "a\\b: c", "12", "1e3", "0x1f", "Infinity", "No", "~", ".inf", "@a", "a\u0001", "a\u007f", "é 😀", "%", "|", "*", "?"]
    .map((content) => `<p>${content}</p><button>${content}</button>`).join("") + `<a href=" a\tb ">a</a><a href="a\nb">b</a><input placeholder="" aria-label=x>`),
];
