<!--
  Repair patterns of Sobreira, Durieux, Madeiral, Monperrus and Maia, "Dissection of a Bug Dataset"
  (SANER 2018). A block that holds a statement of the other version wraps it. One that holds none
  was added or removed. A case is new by its label, even if it shares the statements of the next.
-->
<patterns version="1">
  <pattern name="add-returning-branch" dissection="condBlockRetAdd" about="A new branch returns.">
    <entity id="1" type="If">
      <has type="Return" distance="2"/>
      <has role="Statement" kept="true" max="0"/>
    </entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-returning-branch">
    <entity id="1" type="Block" role="Else">
      <has type="Return" distance="1"/>
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-returning-branch">
    <entity id="1" type="Case"><has type="Return" distance="2"/><parent parentId="2" distance="1"/></entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>

  <pattern name="add-throwing-branch" dissection="condBlockExcAdd" about="A new branch throws.">
    <entity id="1" type="If">
      <has type="Throw" distance="2"/>
      <has role="Statement" kept="true" max="0"/>
    </entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-throwing-branch">
    <entity id="1" type="Block" role="Else">
      <has type="Throw" distance="1"/>
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-throwing-branch">
    <entity id="1" type="Case"><has type="Throw" distance="2"/><parent parentId="2" distance="1"/></entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>

  <pattern name="add-branch" dissection="condBlockOthersAdd" about="A new branch neither returns nor throws.">
    <entity id="1" type="If">
      <has type="Return|Throw" distance="2" max="0"/>
      <has role="Statement" kept="true" max="0"/>
    </entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-branch">
    <entity id="1" type="Block" role="Else">
      <has type="Return|Throw" distance="3" max="0"/>
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="add-branch">
    <entity id="1" type="Case"><has type="Return|Throw" distance="3" max="0"/><parent parentId="2" distance="1"/></entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="INS"/>
  </pattern>

  <pattern name="remove-branch" dissection="condBlockRem" about="A branch is gone, with all that it held.">
    <entity id="1" type="If">
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="100"/>
    </entity>
    <entity id="2" type="Executable" kept="true"/>
    <action entityId="1" type="DEL"/>
  </pattern>
  <pattern name="remove-branch">
    <entity id="1" type="If">
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="DEL"/>
  </pattern>
  <pattern name="remove-branch">
    <entity id="1" type="Block|Case" role="Else|Case">
      <has role="Statement" kept="true" max="0"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" kept="true"/>
    <action entityId="1" type="DEL"/>
  </pattern>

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

  <pattern name="wrap-in-if" dissection="wrapsIf" about="Statements now run under a new if.">
    <entity id="1" type="If">
      <has role="Else" distance="1" max="0"/>
      <has role="Statement" intact="true"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" role="Root|Member|Statement|Then|Body|Case|Finalizer"/>
    <action entityId="1" type="INS"/>
  </pattern>
  <!-- Alone in an else, the new if is an else-if, which is the next pattern. -->
  <pattern name="wrap-in-if">
    <entity id="1" type="If">
      <has role="Else" distance="1" max="0"/>
      <has role="Statement" intact="true"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2"><has distance="1" min="2"/></entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="wrap-in-if-else" dissection="wrapsIfElse" about="Code became one branch of a new choice.">
    <entity id="1" type="If">
      <has role="Else" distance="1"/>
      <has role="Statement" kept="true"/>
    </entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="wrap-in-if-else">
    <entity id="1" type="Conditional"><has role="Then|Else" kept="true" distance="1"/></entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="wrap-in-if-else">
    <entity id="1" type="If">
      <has role="Statement" kept="true" distance="2"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" role="Else"><has distance="1" min="1" max="1"/></entity>
    <action entityId="1" type="INS"/>
  </pattern>
  <pattern name="wrap-in-else" dissection="wrapsElse" about="Statements became the else of an if that was there.">
    <entity id="1" type="Block" role="Else">
      <has role="Statement" kept="true" distance="1"/>
      <parent parentId="2" distance="1"/>
    </entity>
    <entity id="2" type="If" kept="true"/>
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

  <pattern name="unwrap-from-if" dissection="unwrapIfElse" about="A choice is gone, and one of its branches stays.">
    <entity id="1" type="If"><has role="Statement" intact="true"/></entity>
    <action entityId="1" type="DEL"/>
  </pattern>
  <pattern name="unwrap-from-if">
    <entity id="1" type="Conditional"><has role="Then|Else" kept="true" distance="1"/></entity>
    <action entityId="1" type="DEL"/>
  </pattern>
  <pattern name="unwrap-from-try" dissection="unwrapTryCatch" about="A try is gone, and its statements stay.">
    <entity id="1" type="Try"><has role="Statement" kept="true" distance="2"/></entity>
    <action entityId="1" type="DEL"/>
  </pattern>
</patterns>
