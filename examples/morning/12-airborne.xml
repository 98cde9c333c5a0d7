<?xml version="1.0" encoding="UTF-8"?>
<!-- Synthetic. It takes off. -->
<MSG>
  <META>
    <SNDR>AODB</SNDR>
    <SEQN>12</SEQN>
    <DTTM>20260413093100</DTTM>
    <TYPE>FLOP</TYPE>
    <STYP>ACTT</STYP>
  </META>
  <FLOP>
    <FLID>102</FLID>
    <FFID>CA-CA1502-D-13APR260840-D</FFID>
    <ACTT>13APR260931</ACTT>
  </FLOP>
</MSG>
