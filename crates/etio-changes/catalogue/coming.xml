<!-- The ten patterns of Martinez and Monperrus, "Coming" (ICSE 2019), Table I. -->
<patterns version="1">
  <pattern name="add-if-return" about="A new if holds a new return.">
    <entity id="1" type="If"/>
    <entity id="2" type="Return"><parent parentId="1" distance="2"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-if-return-null" about="A new if holds a new return of null.">
    <entity id="1" type="If"/>
    <entity id="2" type="Return" value="return null"><parent parentId="1" distance="2"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-if-assignment" about="A new if holds a new assignment.">
    <entity id="1" type="If"/>
    <entity id="2" type="Assignment" role="Statement"><parent parentId="1" distance="10"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-if-throw" about="A new if holds a new throw.">
    <entity id="1" type="If"/>
    <entity id="2" type="Throw"><parent parentId="1" distance="10"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-if-break" about="A new if holds a new break.">
    <entity id="1" type="If"/>
    <entity id="2" type="Break"><parent parentId="1" distance="2"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-nested-ifs" about="A new if holds another new if.">
    <entity id="1" type="If"/>
    <entity id="2" type="If"><parent parentId="1" distance="10"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="INS"/>
  </pattern>
  <pattern name="add-if-move-assignment" about="An assignment moved into a new if.">
    <entity id="1" type="If"/>
    <entity id="2" type="Assignment" role="Statement"><parent parentId="1" distance="10"/></entity>
    <action entityId="1" type="INS"/>
    <action entityId="2" type="MOV"/>
  </pattern>
  <pattern name="move-if-return" about="An if moved, with the return that it holds.">
    <entity id="1" type="If"><has type="Return" kept="true" distance="2"/></entity>
    <action entityId="1" type="MOV"/>
  </pattern>
  <pattern name="delete-if-return" about="An if is gone, with the return that it held.">
    <entity id="1" type="If"/>
    <entity id="2" type="Return"><parent parentId="1" distance="2"/></entity>
    <action entityId="1" type="DEL"/>
    <action entityId="2" type="DEL"/>
  </pattern>
</patterns>
