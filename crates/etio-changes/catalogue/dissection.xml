<!--
  Repair patterns of Sobreira, Durieux, Madeiral, Monperrus and Maia, "Dissection of a Bug Dataset"
  (SANER 2018). These are the ones for null checks, try blocks and loops. The rest are rules in Rust.
-->
<patterns version="1">
  <pattern name="add-null-check" dissection="missNullCheckP" about="There is a new test that something is null.">
    <entity id="1" type="BinaryOperator" labelRegex="^(===?|is)$">
      <has type="Literal" label="null" kept="false" distance="1"/>
      <parent parentId="2" distance="20"/>
    </entity>
    <entity id="2" role="Statement|Member"><parent parentId="3" distance="2"/></entity>
    <entity id="3" type="Block|Case|If|Method|Constructor|File" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-null-check">
    <entity id="1" type="Invocation" labelRegex="^(is_none|is_null|nil\?)$"><parent parentId="2" distance="20"/></entity>
    <entity id="2" role="Statement|Member"><parent parentId="3" distance="2"/></entity>
    <entity id="3" type="Block|Case|If|Method|Constructor|File" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-not-null-check" dissection="missNullCheckN" about="There is a new test that something is not null.">
    <entity id="1" type="BinaryOperator" labelRegex="^(!==?|is not)$">
      <has type="Literal" label="null" kept="false" distance="1"/>
      <parent parentId="2" distance="20"/>
    </entity>
    <entity id="2" role="Statement|Member"><parent parentId="3" distance="2"/></entity>
    <entity id="3" type="Block|Case|If|Method|Constructor|File" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-not-null-check">
    <entity id="1" type="Invocation" labelRegex="^(is_some)$"><parent parentId="2" distance="20"/></entity>
    <entity id="2" role="Statement|Member"><parent parentId="3" distance="2"/></entity>
    <entity id="3" type="Block|Case|If|Method|Constructor|File" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>

  <pattern name="wrap-in-try" dissection="wrapsTryCatch" about="Statements now run in a new try.">
    <entity id="1" type="Try"><has role="Statement" kept="true" distance="2"/></entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="wrap-in-loop" dissection="wrapsLoop" about="Statements now run in a new loop.">
    <entity id="1" type="Loop"><has role="Statement" kept="true" distance="2"/></entity>
    <action entityId="1" type="INS"/>
  </pattern>

  <pattern name="unwrap-from-try" dissection="unwrapTryCatch" about="A try is gone, and its statements stay.">
    <entity id="1" type="Try"><has role="Statement" kept="true" distance="2"/></entity>
    <action entityId="1" type="DEL"/>
  </pattern>
</patterns>
